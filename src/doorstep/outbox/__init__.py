"""What is still to be sent: replies, which hold text, and notifications, which only point."""
