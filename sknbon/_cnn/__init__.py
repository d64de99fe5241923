"""The one-hot convolutional classifiers, their training loop and its back ends."""
