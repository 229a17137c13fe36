"""Models that read plates: behind an endpoint, from Hugging Face, or a fine-tuned ResNet-50."""
