"""What more judgments would buy, what they would cost, and when to stop."""
