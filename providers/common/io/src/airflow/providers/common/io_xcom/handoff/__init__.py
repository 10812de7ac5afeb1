"""Which XComs a task means, and their files as text for an engine."""
