"""The rows of XComs as one table."""
