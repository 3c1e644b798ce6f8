"""The features that several tasks share, and the matrix that holds a task's features."""
