"""The HTTP service and its page. One thread does all the work, so requests never see each other half done."""
