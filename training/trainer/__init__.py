"""The specialist's trainer."""
