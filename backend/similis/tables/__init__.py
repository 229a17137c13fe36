"""Tables in files, as people and programs save them."""
