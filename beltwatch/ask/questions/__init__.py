"""Reading a question with no model: its words get meanings, and the meanings choose a tool and its arguments."""
