"""The pages, and the forms that each of them posts."""
