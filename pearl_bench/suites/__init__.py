"""What a suite asks for, and the trials that it comes to."""
