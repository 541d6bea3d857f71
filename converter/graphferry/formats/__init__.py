"""What a converted file says about itself, and the arrays that its ports take."""
