"""How posterior draws are made, quickly."""
