"""Search along an idea for a factor that holds up on dates the search never saw."""
