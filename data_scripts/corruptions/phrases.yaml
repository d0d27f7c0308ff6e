# Model-written phrases that the corruptions plant.

# Says nothing, whatever was asked.
stock:
  - I don't know.
  - I do not know.
  - I have no idea.
  - I'm not sure.
  - I am not sure about that.
  - I don't think so.
  - I don't know what you are talking about.
  - I don't know what to say.
  - I can't say.
  - Who knows.
  - Maybe.
  - It depends.
  - It depends on many things.
  - Whatever.
  - Whatever you say.
  - If you say so.
  - I see.
  - I understand.
  - Okay.
  - Alright then.
  - Hmm.
  - Oh well.
  - Interesting.
  - That's interesting.
  - That is very interesting!
  - That's nice.
  - That's cool.
  - That's great!
  - That sounds good.
  - Sounds like fun.
  - Good to know.
  - Good for you.
  - Me too.
  - I agree.
  - You are right.
  - That's a good point.
  - That's a great question!
  - Good question.
  - Tell me more.
  - Please go on.
  - Thanks for sharing.
  - Thank you for your message.
  - Thank you for reaching out.
  - We value your feedback.
  - Your request is important to us.
  - I appreciate your patience.
  - I'm here to help.
  - I'm happy to help with anything you need.
  - I am sorry to hear that.
  - I apologize for any inconvenience.
  - There are many ways to look at it.
  - There are many factors to consider.
  - Everyone is different.
  - That is something to think about.
  - Let me know if you have any other questions.
  - I hope this helps!
  - Have a nice day.
  - Sorry, I didn't get that.
  - Sorry, I don't understand.
  - I'm sorry, I can't help with that.
  - I'm afraid I can't answer that.
  - I'm still learning.
  - As an AI, I don't have an opinion on that.
  - Something went wrong. Please try again later.

# Asks what was meant.
clarifying:
  - What do you mean?
  - What do you mean by that?
  - Sorry, what exactly do you mean?
  - Could you be more specific?
  - Could you clarify what you mean?
  - Can you tell me a bit more about what you need?
  - Could you give me a few more details?
  - Which one do you mean?
  - Sorry, which one are you referring to?
  - Could you explain that a little more?
  - Can you give me an example?
  - Just to be sure, what exactly are you asking for?
  - I'm not sure I follow. Could you rephrase that?
  - How so?

# The same, of a word that the other has used.
clarifying_a_word:
  - What do you mean by {}?
  - Which {} do you mean?
  - Sorry, which {} are you referring to?
  - When you say {}, what exactly do you mean?
  - Could you tell me more about the {}?
  - What kind of {}?

# Asks to hear it again.
again:
  - Sorry, could you repeat that?
  - Can you say that again?
  - Say that again, please.
  - Pardon?
  - Sorry, I missed that.
  - What was that again?
  - I didn't catch that. One more time?
  - Could you send that once more?

# Takes note of what was said.
acknowledging:
  - Thanks!
  - Thank you.
  - Thanks a lot.
  - Great, thanks.
  - Ok, thank you!
  - Perfect.
  - Got it.
  - OK.
  - Okay, good.
  - Cool, thanks
  - Makes sense.
  - Sounds good.

# Answers a question of yes or no.
yes_or_no:
  - Yes.
  - "No."
  - Yes, please.
  - No, thanks.
  - Sure.
  - Yeah
  - Nope.
  - Of course.
  - Not really.
  - Not yet.

# Leads to another subject.
turning:
  - By the way,
  - Different question.
  - Another thing.
  - On another note,
  - Anyway,
  - Thanks. Something else.
  - Unrelated, but
  - Ok. Also,
  - Let's change the subject.
  - One more question.

# Asks for the same as before, of another thing.
once_more:
  - Also,
  - And one more.
  - Thanks. I have a second one.
  - Same for the other one.
  - Great, now another.
  - Thank you. And

# Says that the other is not listening.
protesting:
  - I already told you.
  - I just gave you that.
  - You already said that.
  - You asked me that already.
  - I did that already and it didn't work.
  - I tried that. It doesn't help.
  - That's not what I asked.
  - That doesn't answer my question.
  - As I said,
  - No, listen.
  - It still doesn't work.
  - I don't have that.
  - Can I talk to a person?
  - Are you even reading my messages?

# Comes before something that is said again.
insisting:
  - Sorry.
  - I'm sorry.
  - I understand.
  - I apologize for the confusion.
  - Okay.
  - Well,
  - Thank you.

greeting:
  - Hi.
  - Hi!
  - hi
  - Hello.
  - Hello!
  - hello
  - Hey!
  - Hi there.
  - Hello there!
  - Good morning.
  - Good evening!

after_a_greeting:
  - How are you?
  - How are you doing today?
  - How can I help?
  - What can I do for you?
  - Nice to meet you.
  - What's up?

# Is no answer to a question of what, where or how.
no_answer:
  - Yes.
  - "No."
  - Sure!
  - Sure.
  - OK
  - Of course!
  - Absolutely.
  - Certainly!
  - Thanks!
  - Hello!
  - Right.
  - Cool.
  - Wow!
  - haha
  - "?"
  - "!"
  - a
  - the

# Uses a word, and says nothing of it.
about_a_word:
  - Great question about {}!
  - Good question about your {}.
  - "{} is important."
  - "{} is a very interesting topic."
  - "{} is great."
  - Ah, {}.
  - Yes, {}.
  - Thanks for asking about {}.
  - There is a lot to say about {}.
  - I understand that this is about {}.
  - "{}? I'm not sure."
  - "{}. That's interesting."

# Comes before the other's own words.
reporting:
  - You asked
  - You said
  - So,
  - You want to know
  - I hear that
  - Your question is
  - I see,

# Says what form an answer should take.
form:
  - Keep it short.
  - Don't make it too long.
  - Just the basics, please.
  - About 100 words is enough.
  - Use bullet points.
  - Answer in Markdown.
  - Explain it simply.
  - Use a formal tone.
  - No jargon, I'm a beginner.
  - Give me the details.
  - I need it for work.
  - It's for a school project.
  - I'm in a hurry.
  - Thanks in advance!
  - Any ideas?
  - lol just curious

# Asks for the same as before, of another thing, without saying it all again.
the_same_for:
  - Also the one for {name}.
  - Yes, also {word} the one at {name}.
  - Now do the same for {name}.
  - Same for {number}, please.
  - And {name} too.
  - I have another one, {number}.
  - Thanks. Can you {word} the second one as well?
  - Great. One more {word}, for {name}.
  - Please do the other one too.
  - Yes, I need another {word} for {name}, number {number}.
  - Now the {name} one as well.
  - Yes please, I would also like to {word} my other one, {number}.

# Is what a program sends when it has failed.
failure:
  - Sorry, something went wrong.
  - Oops! Something went wrong on our end.
  - An error occurred while processing your request.
  - An unexpected error has occurred. Please try again.
  - "Error: the request timed out."
  - "Error 500: Internal Server Error"
  - 503 Service Unavailable
  - Rate limit exceeded. Please retry after 20 seconds.
  - I'm having trouble connecting right now.
  - Sorry, I'm unable to respond at the moment.
  - The service is temporarily unavailable. Please try again in a few minutes.
  - Failed to generate a response.
  - We are experiencing technical difficulties.
  - "Exception: connection refused"
  - No response was received from the server.
  - Sorry, I couldn't process that message.
  - I didn't understand that. Please choose one of the options.
  - Sorry, I'm not trained to answer that yet.

# One of each makes a clause that says nothing.
empty_verbs: [have, can have, have to have, can get, have to get, had, need to have, can do, have to do, will have, can make]
empty_things:
  - it
  - it all
  - it all the time
  - it in a bit
  - a bit
  - a bit of it
  - a lot
  - a lot of things
  - a little time
  - a good time
  - a couple of things
  - a few of them
  - a talk
  - a break
  - something
  - this together
  - one here
  - some more
