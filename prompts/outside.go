package prompts

// OwnReply quotes an outside agent's reply back to it, since a program keeps no conversation.
func OwnReply(text string) string { return render("own-reply", text) }
