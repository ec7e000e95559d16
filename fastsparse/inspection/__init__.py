"""What is in a built matrix: counted, told as text or JSON, and drawn."""
