"""The XCom Files tab of the task instance page. Only the API server imports this package."""
