"""What the tests share, one module for each job."""
