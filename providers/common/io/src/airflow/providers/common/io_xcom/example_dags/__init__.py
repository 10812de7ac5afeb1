"""Example Dags. The tests run each of them."""
