"""What the three stages share: devices, the training loop and stored weights."""
