"""The content of messages: a digest as data, as text that fits a service, and in the markup of each chat vendor."""
