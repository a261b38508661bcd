"""From a backbone's features to answers. Each head owns its layers, its loss and its decoding."""
