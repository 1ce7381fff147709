# One keyword of the environment, such as start or passenger: a number, a list of numbers, or text.
string name
float64[] numbers
string text
