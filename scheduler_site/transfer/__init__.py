"""The pages and the API routes for files. They stand above the three doors because each needs two of them."""
