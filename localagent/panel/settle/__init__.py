"""The one stage that settles prices, volumes and the calendar."""
