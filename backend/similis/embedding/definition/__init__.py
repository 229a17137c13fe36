"""What the model is: choice rules, spaces, the prior, and the Pyro program that joins them."""
