"""The ReAct loop, its turns and tools. Knows no finance."""
