"""Recording a person at a robot: from the graph as it runs, or from a bag."""
