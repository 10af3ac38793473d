"""What a call costs, beside other libraries and other builds."""
