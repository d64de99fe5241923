"""Pretrained encoders, which turn strings into vectors. None is imported before it is used."""
