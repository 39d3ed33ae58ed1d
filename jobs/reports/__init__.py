"""Write a query's result as CSV, Excel or PDF."""
