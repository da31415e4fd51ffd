"""The tables and sentences of each chapter. A notebook only calls them."""
