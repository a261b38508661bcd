"""The results folder: its tables, its labelled clouds, and checks against ruler values."""
