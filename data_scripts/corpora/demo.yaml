# Scripts for the demo corpus. The text is synthetic and model-written.
#
# Each domain has:
#   slots:   name -> values. One value is drawn per dialogue and fills every {name} in it.
#   states:  name -> moves. A dialogue walks from `start` to `end`, making one random move per turn.
#
# A move is `act -> next state`, followed by its phrasings. In a phrasing, (this|that) is a random choice, and "a"
# becomes "an" before a vowel letter.
#
# Speakers alternate, so a state belongs to one of them: its name begins with a_ or b_, and `start` is A's. Every move
# out of a state has to fit every move into it, which is why questions and offers often lead to states of their own.

cafe:
  slots:
    drink: [latte, cappuccino, mocha, americano, hot chocolate, flat white, iced coffee, green tea]
    size: [small, medium, large]
    snack: [croissant, blueberry muffin, apple tart, cinnamon roll, cheese scone, almond slice]
    other: [brownie, waffle, bagel, doughnut, oat biscuit]
    price: [six, seven, eight, nine]
    spot: [by the window, in the corner, on the terrace, near the door]
  states:
    start:
      directive -> b_order:
        - (Hello|Good morning|Hi), I'd like a {drink}, please.
        - (Hello|Good morning|Hi), please make me a {drink}.
      inform -> b_order:
        - (Hello|Good morning|Hi), I'm in the mood for a {drink}.
        - It's been a (long|busy) morning, and I need a {drink}.
      question -> b_menu:
        - (Hello|Excuse me), is there a {drink} on the menu?
        - (Hello|Excuse me), is the {drink} available today?
    b_order:
      inform -> a_size:
        - Our {drink} comes in three (sizes|different sizes).
        - The {drink} is (very popular|our speciality), and there are three sizes.
      question -> a_size:
        - What size would you like your {drink}?
        - Which size of {drink} do you (want|prefer)?
      directive -> a_size:
        - Please (choose|pick) a size for your {drink}.
        - Just tell me the size of your {drink}, please.
      commissive -> a_food:
        - (Certainly|Of course|Sure), I'll make your {drink} right away.
        - (Certainly|Of course|Sure), I'll get that {drink} started.
    b_menu:
      inform -> a_size:
        - Yes, we serve the {drink} all day, in three sizes.
        - Yes, our {drink} comes in small, medium and large.
      question -> a_size:
        - We can do a {drink}, but what size do you (want|prefer)?
        - Yes. What size would you like your {drink}?
      directive -> a_size:
        - Just (choose|pick) a size, and the {drink} is yours.
        - Please go ahead and (choose|pick) a size for your {drink}.
      commissive -> a_food:
        - I'll (gladly|happily) make you a {drink} right now.
        - Don't worry, I'll get a {drink} started for you.
    a_size:
      inform -> b_snag:
        - A {size} one is (fine|perfect), and I also fancy a {snack}.
        - My usual is a {size} {drink} with a {snack}.
      question -> b_snag:
        - Do you have a {snack} to go with a {size} one?
        - How much is a {size} one with a {snack}?
      directive -> b_snag:
        - Make it a {size} one, and add a {snack}, please.
        - Please give me a {size} {drink} and a {snack}.
      commissive -> b_pay:
        - (Okay|All right), I'll take a {size} {drink} and nothing else.
        - (Okay|All right), I'll just go for a {size} one.
    a_food:
      inform -> b_snag:
        - Thanks. I'm (hungry|starving) too, and I fancy a {snack}.
        - A {snack} would go (nicely|well) with my {drink}.
      question -> b_snag:
        - Thanks. Do you (have|sell) a {snack} to go with it?
        - Is there a {snack} to go with my {drink}?
      directive -> b_snag:
        - Please add a {snack} to my order.
        - Give me a {snack} with the {drink}, please.
      commissive -> b_pay:
        - (Great|Lovely), I'll pay for the {drink} while you make it.
        - (Great|Lovely), I'll get my money ready.
    b_snag:
      inform -> a_swap:
        - (Sorry|Unfortunately), the {snack} is sold out, but there's a {other} left.
        - The last {snack} just went, so we only have a {other}.
      question -> a_swap:
        - The {snack} is sold out. Do you like the look of this {other}?
        - We just sold the last {snack}. Is a {other} any good?
      directive -> a_swap:
        - The {snack} is sold out, so (try|have) a {other} instead.
        - Please try our {other} instead, as the last {snack} just went.
      commissive -> a_swap:
        - I can't get you a {snack} today, but I'll find you a {other}.
        - (Sorry|I'm afraid) I can't do a {snack}, but I'll fetch a {other}.
    a_swap:
      inform -> b_pay:
        - A {other} sounds (just as good as|even better than) a {snack}.
        - That's (fine|lucky), a {other} is my second favourite.
      question -> b_fresh:
        - Was the {other} baked (today|this morning)?
        - Is the {other} (still|really) fresh?
      directive -> b_pay:
        - Then please (warm up|wrap up) the {other} for me.
        - Put the {other} (on a plate|in a bag) for me, please.
      commissive -> b_pay:
        - (Okay|All right|Sure), I'll take the {other} instead.
        - No, thanks, I'll (stick with|just have) the {drink}.
    b_fresh:
      inform -> a_convinced:
        - Yes, the {other} came out of the oven (an hour|ten minutes) ago.
        - Yes, we bake every {other} here (at dawn|before we open).
      directive -> a_convinced:
        - Yes, (taste|try) a little piece and see for yourself.
        - Yes, just (smell it|feel how warm it is).
      commissive -> a_convinced:
        - Yes, I promise you'll (love|enjoy) the {other}.
        - Yes, and I'll refund the {other} if you don't like it.
    a_convinced:
      inform -> b_pay:
        - That {other} does smell (wonderful|delicious), so I'm convinced.
        - Then the {other} is (just right|perfect) for me.
      directive -> b_pay:
        - In that case, please add the {other} to my order.
        - Then give me the {other} with my {drink}, please.
      commissive -> b_pay:
        - (Okay|All right), then I'll have the {other}.
        - In that case, I'll (take|try) the {other}.
    b_pay:
      inform -> a_pay:
        - Your order comes to {price} pounds (altogether|in total).
        - The total for your {drink} order is {price} pounds.
      question -> a_pay:
        - That's {price} pounds. Are you paying by cash or card?
        - How would you like to pay the {price} pounds?
      directive -> a_pay:
        - Please pay {price} pounds (at the till|here at the counter).
        - Please put {price} pounds on the counter, or use your card.
      commissive -> a_pay:
        - (Very well|Right), I'll ring that up at {price} pounds.
        - (Very well|Right), I'll only charge you {price} pounds today.
    a_pay:
      inform -> b_close:
        - I have exactly {price} pounds in (cash|coins).
        - Here's my card for the {price} pounds.
      question -> b_card:
        - Do you (take|accept) cards for {price} pounds?
        - Is it (okay|possible) to pay by card?
      directive -> b_close:
        - Please put the {price} pounds on my card.
        - Take this ten and keep the change, please.
      commissive -> b_close:
        - (Sure|Okay), I'll pay the {price} pounds (in cash|by card).
        - (Sure|Okay), I'll use my card for that.
    b_card:
      inform -> end:
        - Yes, cards are fine, and your {drink} is (ready|nearly ready).
        - Yes, we take all cards. Here's your {drink}.
      directive -> end:
        - Yes, just tap your card here, and enjoy your {drink}.
        - Yes, please tap here, then take a seat {spot}.
      commissive -> end:
        - Of course, I'll bring the card reader with your {drink}.
        - Of course, I'll fetch the card reader right away.
    b_close:
      inform -> end:
        - Thank you. Your {drink} is ready, and there's a table {spot}.
        - (Thanks|Thank you), here's your {drink} and your receipt.
      question -> a_seat:
        - (Thanks|Thank you). Where will you be sitting?
        - (Thanks|Thank you). Where do you want your {drink}?
      directive -> end:
        - Please take a seat {spot}, and enjoy your {drink}.
        - Thanks. Be careful not to spill your {drink}.
      commissive -> end:
        - (Thanks|Thank you), I'll bring your {drink} over in a minute.
        - (Thanks|Thank you), I'll call you when the {drink} is ready.
    a_seat:
      inform -> end:
        - My table is the one {spot}.
        - My (coat|bag) is already on a chair {spot}.
      directive -> end:
        - Please bring my {drink} to the table {spot}.
        - Just look for me {spot}, please.
      commissive -> end:
        - I'll wait for my {drink} {spot}.
        - I'll (find|take) a seat {spot}, thanks.

train:
  slots:
    town: [Oxford, Bristol, Leeds, Glasgow, Cambridge, Exeter, Brighton, Liverpool]
    day: &days [Monday, Tuesday, Wednesday, Thursday, Friday]
    early: [seven, eight, nine]
    late: [ten, eleven, noon]
    trouble: [cancelled, fully booked, sold out, not running]
    fare: [twenty, thirty, forty, fifty]
    platform: [two, three, four, five, six]
  states:
    start:
      directive -> b_need:
        - (Hello|Good morning|Good afternoon), I'd like a ticket to {town}, please.
        - Please (book me on|find me) a train to {town}.
      inform -> b_need:
        - (Hello|Good morning|Good afternoon), I need to get to {town}.
        - I have a (meeting|wedding|interview) in {town} next week.
      question -> b_need:
        - (Hello|Excuse me), how do I get to {town} by train?
        - (Hello|Excuse me), what trains are there to {town}?
    b_need:
      inform -> a_when:
        - There are (direct|fast) trains to {town} every day.
        - Trains to {town} leave every hour, all week.
      question -> a_when:
        - When do you want to (travel|go) to {town}?
        - Which day are you (travelling|going) to {town}?
      directive -> a_when:
        - Please tell me when you want to leave for {town}.
        - First, (choose|pick) a day and time for your trip to {town}.
      commissive -> a_when:
        - I'll (gladly|happily) find you a train to {town}.
        - No problem, I'll (check|look up) the timetable for {town}.
    a_when:
      inform -> b_snag:
        - The best time for me is {day} at {early}.
        - I'm (hoping|planning) to leave for {town} on {day} at {early}.
      question -> b_snag:
        - Is there a train to {town} on {day} at {early}?
        - Are there any seats on {day} at {early}?
      directive -> b_snag:
        - Please (book|reserve) me a seat on {day} at {early}.
        - Put me on the {early} o'clock train on {day}, please.
      commissive -> b_fare:
        - (Okay|Great), I'll take the first train to {town} on {day}.
        - (Okay|Great), I'll go on {day} at {late}, then.
    b_snag:
      inform -> a_later:
        - (Sorry|Unfortunately), that train is {trouble}, and the next leaves at {late}.
        - The {early} o'clock is {trouble}, but there's another at {late}.
      question -> a_later:
        - That train is {trouble}. Does {late} on {day} suit you?
        - The {early} o'clock is {trouble}. Are you free at {late}?
      directive -> a_later:
        - That train is {trouble}, so please take the one at {late}.
        - You should leave at {late}, as the {early} o'clock is {trouble}.
      commissive -> a_later:
        - I can't book {early} o'clock, but I'll hold a seat at {late}.
        - Sorry, I can't do {early}, but I'll get you on at {late}.
    a_later:
      inform -> b_fare:
        - Leaving at {late} is (fine|no problem), as I'm in no hurry.
        - The train at {late} still gets me to {town} in time.
      question -> b_direct:
        - Does the train at {late} go (straight|directly) to {town}?
        - Is the one at {late} a direct train?
      directive -> b_fare:
        - Then please (book|reserve) me a (window|aisle) seat at {late}.
        - Give me a ticket for the train at {late}, please.
      commissive -> b_fare:
        - (Okay|All right|Fine), I'll take the train at {late}.
        - (Okay|All right|Fine), I'll leave for {town} at {late} instead.
      commissive -> b_lost:
        - No, I can't wait until {late}. I'll (drive|take the coach).
        - No, thanks, I'll (drive|take the coach) to {town} instead.
    b_lost:
      inform -> end:
        - I'm sorry about that. The roads to {town} are quiet on {day}.
        - That's understandable. It's only (two|three) hours to {town} by road.
      directive -> end:
        - Then please leave early, as the road to {town} gets busy.
        - Please try us again next time you go to {town}.
      commissive -> end:
        - I understand. I'll let you know if anything changes for {day}.
        - Very well, I won't book anything for {day}.
    b_direct:
      inform -> a_agreed:
        - Yes, it reaches {town} in (two|three) hours without a change.
        - Yes, {town} is the (first|second|last) stop on the line.
      directive -> a_agreed:
        - Yes, just stay on board until you reach {town}.
        - Yes, just sit back and (relax|enjoy the view) until {town}.
      commissive -> a_agreed:
        - Yes, I promise you won't have to change trains.
        - Yes, I guarantee it will take you straight to {town}.
    a_agreed:
      inform -> b_fare:
        - (Good|Perfect), then the train at {late} suits me.
        - That's a relief, because I have (heavy luggage|two suitcases).
      directive -> b_fare:
        - Then please (book|reserve) it for {day}.
        - In that case, give me one ticket to {town}, please.
      commissive -> b_fare:
        - (Good|Perfect), then I'll take that one on {day}.
        - In that case, I'll travel at {late}.
    b_fare:
      inform -> a_pay:
        - The fare to {town} on {day} is {fare} pounds.
        - A (single|return) to {town} costs {fare} pounds.
      question -> a_pay:
        - How are you paying the {fare} pounds for the ticket?
        - The fare is {fare} pounds. Is that cash or card?
      directive -> a_pay:
        - Please pay {fare} pounds for your ticket to {town}.
        - Please (insert|tap) your card to pay the {fare} pounds.
      commissive -> a_pay:
        - (Certainly|Very well), I'll book {day} for {fare} pounds.
        - (Certainly|Very well), I'll print your ticket once you've paid {fare} pounds.
    a_pay:
      inform -> b_close:
        - Here's my card. I expected more than {fare} pounds.
        - I have the {fare} pounds right here in my (wallet|pocket).
      question -> b_platform:
        - Here's my card. Which platform is it for {town}?
        - Here's {fare} pounds. Where does the train leave from?
      directive -> b_close:
        - Please charge the {fare} pounds to this card.
        - Take this card, and give me a receipt, please.
      commissive -> b_close:
        - (Sure|Okay), I'll pay the {fare} pounds by card.
        - (Sure|Okay), I'll put the ticket on my (credit|debit) card.
    b_platform:
      inform -> end:
        - Trains to {town} leave from platform {platform}.
        - It's platform {platform}, just (over the bridge|down the stairs).
      directive -> end:
        - Go (over the bridge|down the stairs) to platform {platform}.
        - Please follow the signs to platform {platform} on {day}.
      commissive -> end:
        - I'll circle platform {platform} on your ticket for you.
        - I'll show you the way to platform {platform} on {day}.
    b_close:
      inform -> end:
        - Here's your ticket. The {town} train leaves from platform {platform}.
        - (Thanks|Thank you), your seat to {town} is booked for {day}.
      question -> a_luggage:
        - (Thanks|Thank you). Are you taking much luggage to {town}?
        - (Thanks|Thank you). Will you have any heavy bags on {day}?
      directive -> end:
        - Please be on platform {platform} (five|ten) minutes early on {day}.
        - Keep your ticket safe until you reach {town}, please.
      commissive -> end:
        - (Thanks|Thank you), I'll send you a reminder before {day}.
        - (Thanks|Thank you), I'll email you the receipt right away.
    a_luggage:
      inform -> end:
        - No, I only have a small (backpack|suitcase).
        - No, I'm only staying in {town} for (one night|the day).
      directive -> end:
        - Yes, please send a porter to meet me on {day}.
        - Yes, please (find|save) me some space on the luggage rack.
      commissive -> end:
        - No, I promise I'll travel light on {day}.
        - Yes, but I'll (manage|carry everything) by myself, thanks.

bike:
  slots:
    bike: [mountain bike, racing bike, folding bike, electric bike, touring bike, cargo bike]
    part: [chain, front brake, back wheel, saddle, left pedal, gear lever]
    fault: [loose, bent, damaged, rusty, squeaking]
    since: [yesterday, last week, the weekend, the storm, my last ride]
    day: *days
    cost: [fifteen, twenty, thirty, forty]
  states:
    start:
      inform -> b_need:
        - (Hello|Hi|Good morning), the {part} on my {bike} is {fault}.
        - I think my {bike} has a {fault} {part}.
      directive -> b_need:
        - Please (fix|look at) the {fault} {part} on my {bike}.
        - (Hello|Hi), please help me with this {fault} {part}.
      question -> b_need:
        - (Hello|Hi), what can be done about a {fault} {part}?
        - Why is the {part} on my {bike} {fault}?
    b_need:
      inform -> a_look:
        - A {fault} {part} is a common problem, and worth a look.
        - It's hard to (say much|judge) without seeing the {part} up close.
      question -> a_since:
        - How long has the {part} been {fault}?
        - When did you first notice the {fault} {part}?
      directive -> a_look:
        - Please bring the bike (closer|inside) and show me the {part}.
        - Put the bike on the stand, and let me see the {part}.
      commissive -> a_look:
        - (Don't worry|No problem), I'll (check|inspect) the {part} right away.
        - I'll (gladly|happily) take a look at that {part}.
    a_since:
      inform -> b_snag:
        - The {part} has been {fault} since {since}.
        - It's been like that since {since}, and it's getting worse.
      question -> b_snag:
        - I'm not sure. Is a {fault} {part} (serious|dangerous)?
        - I can't remember. Does the {part} look (bad|serious) to you?
      directive -> b_snag:
        - I don't know, so please (check|inspect) the {part} yourself.
        - Please take a look, as it's been {fault} since {since}.
      commissive -> b_snag:
        - I can't remember, but I'll show you where it's {fault}.
        - I'm not sure, but I'll hold the bike while you look.
    a_look:
      inform -> b_snag:
        - Here it is. The {part} has been {fault} since {since}.
        - Here's the {part}. I ride this {bike} to (work|college) every day.
      question -> b_snag:
        - Here it is. Is the {fault} {part} (serious|dangerous)?
        - Does the {part} look (bad|serious) from there?
      directive -> b_snag:
        - Please be (careful|gentle) with my {bike} while you check.
        - Take a good look at the {part}, please.
      commissive -> b_snag:
        - (Sure|Okay), I'll lift the {bike} onto the stand.
        - (Sure|Okay), I'll hold the bike while you check the {part}.
    b_snag:
      inform -> a_wait:
        - The {part} is beyond repair, and new ones arrive on {day}.
        - (Sadly|Unfortunately), it needs a new {part}, which takes until {day}.
      question -> a_wait:
        - It needs a new {part}. Is {day} soon enough for you?
        - The {part} is ruined. Can you manage without the bike until {day}?
      directive -> a_wait:
        - Don't ride it like this. Leave it here until {day}.
        - You should replace the {part}, so leave the bike until {day}.
      commissive -> a_wait:
        - I can't save this {part}, but I'll replace it by {day}.
        - It's worn out, so I'll (order|fit) a new {part} for {day}.
      commissive -> a_quick:
        - It's nothing serious, so I'll fix the {part} for free.
        - It only needs a (minute|moment), so I'll do it for nothing.
    a_quick:
      inform -> b_quick:
        - That's (very kind|a relief). I was worried about that {part}.
        - That's the best news I've had all (day|week).
      question -> b_quick:
        - Really? How do I (look after|protect) the {part} from now on?
        - Thanks! What if the {part} goes wrong again?
      directive -> b_quick:
        - Thanks! Please (pump up the tyres|tighten the bell) as well.
        - Thanks! Please check the rest of my {bike} too.
      commissive -> b_quick:
        - Thanks! I'll recommend this shop to all my (friends|neighbours).
        - Thanks! I promise I'll take better care of my {bike}.
    b_quick:
      inform -> end:
        - A (monthly|regular) check is all that {part} needs. Everything else is fine.
        - There, it's all done, and that {part} should last for years.
      directive -> end:
        - Just bring the bike back if the {part} bothers you again.
        - Just keep the {part} clean and dry, and ride safely.
      commissive -> end:
        - I'll check the whole bike now, and again whenever you like.
        - I'll always be happy to help with your {bike}.
    a_wait:
      inform -> b_cost:
        - That's (fine|okay), I don't need the bike before {day}.
        - Luckily, there's a (bus|tram) I can take until {day}.
      question -> b_cost:
        - How much will a new {part} cost?
        - What do you charge for (fitting|replacing) a {part}?
      directive -> b_cost:
        - Then please (fit|order) the (best|cheapest) {part} you can find.
        - Go ahead, but please have it ready by {day}.
      commissive -> b_cost:
        - (Okay|All right|Fine), I'll leave my {bike} here until {day}.
        - (Okay|All right|Fine), I'll walk to work until {day}.
    b_cost:
      inform -> a_cost:
        - A new {part} costs {cost} pounds, including (labour|fitting).
        - The whole repair comes to {cost} pounds.
      question -> a_cost:
        - Is {cost} pounds (all right|acceptable) for the new {part}?
        - Does {cost} pounds sound (fair|reasonable) for the repair?
      directive -> a_cost:
        - Please bring {cost} pounds when you come on {day}.
        - Just pay me {cost} pounds when the {part} is fitted.
      commissive -> a_cost:
        - I'll do the whole job for {cost} pounds.
        - I promise the {part} won't cost more than {cost} pounds.
    a_cost:
      inform -> b_close:
        - I think {cost} pounds is a (fair|good) price.
        - That's (cheaper|less) than I expected for a new {part}.
      question -> b_warranty:
        - Does the new {part} come with a (warranty|guarantee)?
        - Is a (warranty|guarantee) included in the {cost} pounds?
      directive -> b_close:
        - Fine, but please (call|text) me when the {part} is fitted.
        - Go ahead at {cost} pounds, and please recycle the old {part}.
      commissive -> b_close:
        - (Agreed|It's a deal), I'll pay the {cost} pounds on {day}.
        - (Agreed|It's a deal), I'll come back on {day} with the money.
    b_warranty:
      inform -> end:
        - Yes, the {part} is covered for (a year|two years).
        - Yes, all our repairs are covered for (six months|a year).
      directive -> end:
        - Yes, just keep the receipt you get on {day}.
        - Yes, bring it back if the {part} gives you any trouble.
      commissive -> end:
        - Yes, I'll replace the {part} for free if it fails.
        - Yes, I'll give you the paperwork on {day}.
    b_close:
      inform -> end:
        - (Good|Great), your bike will be like new on {day}.
        - (Good|Great), we're open until (five|six) on {day}.
      question -> a_collect:
        - (Good|Great). What time can you come on {day}?
        - (Good|Great). When on {day} will you collect the bike?
      directive -> end:
        - Please (write down|leave) your number, and come back on {day}.
        - Take this ticket, and bring it with you on {day}.
      commissive -> end:
        - I'll (call|text) you as soon as the {part} is fitted.
        - I promise I'll have your bike ready on {day}.
    a_collect:
      inform -> end:
        - I'm free after (lunch|work) on {day}.
        - Any time on {day} (morning|afternoon) suits me.
      directive -> end:
        - Please have my {bike} ready by (noon|five).
        - Just expect me around (noon|five) on {day}.
      commissive -> end:
        - I'll pick up my {bike} after (lunch|work).
        - I'll be here first thing on {day}.

library:
  slots:
    topic: [astronomy, gardening, ancient history, photography, volcanoes, sailing, architecture, chess]
    purpose: [essay, school project, evening class, exam, article]
    branch: [central, riverside, harbour, village]
    day: *days
    weeks: [two, three, four]
  states:
    start:
      inform -> b_need:
        - (Hello|Hi|Good afternoon), I'm looking for a book about {topic}.
        - (Hello|Hi|Good afternoon), I need something to read on {topic}.
      question -> b_need:
        - (Hello|Excuse me), where are the books about {topic}?
        - (Hello|Excuse me), which shelf has the books on {topic}?
      directive -> b_need:
        - Please help me find a book about {topic}.
        - (Hello|Excuse me), please show me your books on {topic}.
    b_need:
      inform -> a_shelf:
        - Our books on {topic} are (upstairs|downstairs|at the back).
        - The {topic} section is next to the (stairs|reading room).
      question -> a_why:
        - What do you need the book on {topic} for?
        - Are you reading about {topic} for (study|work) or for fun?
      directive -> a_shelf:
        - Please follow me to the {topic} section.
        - Try the shelves (upstairs|downstairs|at the back) for {topic}.
      commissive -> a_shelf:
        - (No problem|Of course), I'll take you to the {topic} section.
        - I'll (gladly|happily) show you what we have on {topic}.
    a_why:
      inform -> b_snag:
        - It's for a {purpose}, so I need a (simple|good) introduction.
        - I need an introduction to {topic} for my {purpose}.
      question -> b_snag:
        - It's for a {purpose}. Is there a good introduction?
        - Do you have an introduction that would suit a {purpose}?
      directive -> b_snag:
        - It's for a {purpose}, so please find me an introduction.
        - Please (recommend|suggest) an introduction for my {purpose}.
      commissive -> b_snag:
        - I'll take any introduction that helps with my {purpose}.
        - It's for a {purpose}, and I'll gladly read any introduction.
    a_shelf:
      inform -> b_snag:
        - I've already looked there, and the introduction to {topic} is missing.
        - Thanks. I mainly need an introduction for my {purpose}.
      question -> b_snag:
        - Thanks. Is there a (simple|good) introduction to {topic}?
        - Do you have an introduction to {topic} for beginners?
      directive -> b_snag:
        - First, please check the catalogue for an introduction to {topic}.
        - Please (recommend|suggest) an introduction for my {purpose}.
      commissive -> b_loan:
        - (Okay|Thanks), I'll borrow the first book on {topic} I see.
        - (Okay|Thanks), I'll pick one out and take it home.
    b_snag:
      inform -> a_wait:
        - (Sorry|Unfortunately), our introduction to {topic} is on loan until {day}.
        - Someone has borrowed our only copy, and it's due on {day}.
      question -> a_wait:
        - Our copy is out on loan. Is {day} soon enough?
        - That book is out. Do you need it before {day}?
      directive -> a_wait:
        - Our copy is on loan, so please come back on {day}.
        - You should reserve it, because it's out until {day}.
      commissive -> a_wait:
        - I can't lend it today, but I'll have it on {day}.
        - It's on loan, but I'll get it back for you by {day}.
    a_wait:
      inform -> b_loan:
        - That's (fine|okay), I don't need the book before {day}.
        - Luckily, {day} is early enough for my {purpose}.
      question -> b_branch:
        - Does another branch have that book on {topic}?
        - Is there a copy at (another|any other) library?
      directive -> b_loan:
        - Then please (reserve|hold) it for me on {day}.
        - Please put my name down for it on {day}.
      commissive -> b_loan:
        - (Okay|All right|Fine), I'll come back for it on {day}.
        - (Okay|All right|Fine), I'll wait until {day} for the book.
    b_branch:
      inform -> a_branch:
        - Yes, the {branch} branch has (one copy|two copies) on the shelf.
        - Yes, the catalogue shows one at the {branch} branch.
      question -> a_branch:
        - Yes. Is the {branch} branch (convenient|close enough) for you?
        - Yes. Do you ever go past the {branch} branch?
      directive -> a_branch:
        - Yes, (try|ask at) the {branch} branch this afternoon.
        - Yes, you should go to the {branch} branch for it.
      commissive -> a_branch:
        - Yes, I'll ask the {branch} branch to hold their copy.
        - Yes, I'll (phone|email) the {branch} branch for you now.
    a_branch:
      inform -> b_loan:
        - That's handy, the {branch} branch is near my (home|office).
        - Good, I walk past the {branch} branch every (day|evening).
      directive -> b_loan:
        - Please tell the {branch} branch that I'm coming today.
        - Please have the {branch} branch put it aside for me.
      commissive -> b_loan:
        - (Great|Okay), I'll collect it from the {branch} branch today.
        - No, I can't get there, so I'll wait until {day}.
    b_loan:
      inform -> a_loan:
        - Books on {topic} can be borrowed for {weeks} weeks.
        - Once you have it, the loan lasts {weeks} weeks.
      question -> a_loan:
        - Will {weeks} weeks be long enough to (read|finish) it?
        - Is a loan of {weeks} weeks (enough|all right) for you?
      directive -> a_loan:
        - Please remember to return it within {weeks} weeks.
        - Just make sure you bring it back after {weeks} weeks.
      commissive -> a_loan:
        - (Certainly|Very well), I'll let you have it for {weeks} weeks.
        - (Certainly|Very well), I'll put you down for {weeks} weeks.
    a_loan:
      inform -> b_close:
        - I'm a (fast|quick) reader, so {weeks} weeks is plenty.
        - I only need {weeks} weeks for my {purpose} anyway.
      question -> b_renew:
        - Is it possible to renew it after {weeks} weeks?
        - Are renewals allowed if my {purpose} needs more time?
      directive -> b_close:
        - Fine, but please remind me before the {weeks} weeks are up.
        - Fine, but please write down the due date for me.
      commissive -> b_close:
        - (Sure|Of course), I'll return it within {weeks} weeks.
        - I promise I'll bring it back (on time|in good condition).
    b_renew:
      inform -> end:
        - Yes, a renewal gives you another {weeks} weeks.
        - Yes, renewals are free unless someone else is waiting.
      directive -> end:
        - Yes, just (call us|use our website) before the {weeks} weeks are up.
        - Yes, just show your library card at this desk.
      commissive -> end:
        - Of course, I'll give you another {weeks} weeks if you ask.
        - Of course, I'll renew it whenever you like.
    b_close:
      inform -> end:
        - That's all settled, then. There's a lot to (learn|discover) about {topic}.
        - You're all set. The due date will be on your receipt.
      question -> a_more:
        - Do you need anything else on {topic} today?
        - Is there anything else you need (today|before you go)?
      directive -> end:
        - Enjoy the book, and tell me what you learn about {topic}.
        - Please come again if you need more on {topic}.
      commissive -> end:
        - I'll (email|text) you a reminder before it's due.
        - I'll let you know when we get more books on {topic}.
    a_more:
      inform -> end:
        - No, thanks, that's everything I need for my {purpose}.
        - No, thanks, one book on {topic} is enough for now.
      directive -> end:
        - Just let me know about any new books on {topic}.
        - Please (email|send) me a reading list on {topic}.
      commissive -> end:
        - No, thanks, I'll come back when I've finished this one.
        - No, thanks, I'll go and work on my {purpose}.

weekend:
  slots:
    outing: [hike, picnic, swim, long walk, boat trip, barbecue]
    place: [lake, beach, river, island, coast]
    day: [Saturday, Sunday]
    weather: [heavy rain, strong wind, thick fog, thunder, hail]
    indoors: [museum, cinema, aquarium, art gallery, theatre, ice rink]
    time: [ten, eleven, noon, two]
    meet: [station, town hall, bus stop, market, fountain]
  states:
    start:
      directive -> b_idea:
        - Let's (have|plan) a {outing} (this weekend|on {day}).
        - Come and join me for a {outing} (this weekend|on {day}).
      question -> b_idea:
        - How do you feel about a {outing} (this weekend|on {day})?
        - Are you free for a {outing} (this weekend|on {day})?
      inform -> b_idea:
        - I'm planning a {outing} on {day}, and you're invited.
        - I'd love some company for a {outing} this weekend.
    b_idea:
      inform -> a_where:
        - A {outing} sounds (lovely|wonderful), and I'm free on {day}.
        - I haven't had a {outing} for (ages|months), so I'm keen.
      question -> a_where:
        - Where do you want to (go for|have) the {outing}?
        - Maybe. Where is the best place for a {outing}?
      directive -> a_where:
        - Good idea, please (choose|pick) a place for the {outing}.
        - Tell me more about this {outing} (first|of yours).
      commissive -> a_where:
        - (Sure|Great|Okay), I'll join you for a {outing} on {day}.
        - Count me in, I'll keep {day} free for the {outing}.
    a_where:
      inform -> b_snag:
        - The {place} is my favourite spot for a {outing}.
        - I know a (quiet|beautiful) spot at the {place}.
      question -> b_snag:
        - What do you think of the {place} for our {outing}?
        - Is the {place} a good choice for {day}?
      directive -> b_snag:
        - Let's (go|head) to the {place} for our {outing}.
        - We should try the {place} on {day} (morning|afternoon).
      commissive -> b_snag:
        - I'll (drive|take) us to the {place} on {day}.
        - I promise I'll find us a nice spot at the {place}.
      commissive -> b_time:
        - I'll (organise|arrange) the whole {outing} as a surprise.
        - I'll keep the place a secret, but I promise you'll love it.
    b_snag:
      inform -> a_change:
        - (Sadly|Unfortunately), {weather} is forecast at the {place} on {day}.
        - The {place} is lovely, but they expect {weather} on {day}.
      question -> a_change:
        - Isn't there {weather} forecast at the {place} on {day}?
        - What will we do if there's {weather} at the {place}?
      directive -> a_change:
        - Let's (avoid|skip) the {place}, because {weather} is forecast.
        - Please think again, as they expect {weather} on {day}.
      commissive -> a_change:
        - Sorry, I won't go to the {place} with {weather} forecast.
        - No, I can't face the {place} with {weather} on the way.
    a_change:
      inform -> b_time:
        - I forgot about the {weather}. Luckily, the {indoors} is open.
        - Good point. The {indoors} is a (safer|better) choice for {day}.
      question -> b_indoors:
        - Good point. Do you like the {indoors} (better|at all)?
        - Oh dear. Are you interested in the {indoors} instead?
      directive -> b_indoors:
        - Then let's (go to|visit) the {indoors} instead.
        - Forget the {outing}, and come to the {indoors} with me.
      commissive -> b_time:
        - (Okay|All right), I'll get us tickets for the {indoors} instead.
        - (Okay|All right), I'll drop the {outing} and book the {indoors}.
    b_indoors:
      inform -> a_tickets:
        - I love the {indoors}, and it's (warm|dry) in there.
        - The {indoors} sounds much nicer than {weather}.
      question -> a_tickets:
        - Good idea. Do we need tickets for the {indoors}?
        - Good idea. Does the {indoors} sell out on {day}?
      directive -> a_tickets:
        - Yes, let's do that, but check the tickets first.
        - Yes, please find out about tickets for the {indoors}.
      commissive -> a_tickets:
        - (Sure|Yes), I'll (gladly|happily) come to the {indoors}.
        - (Sure|Yes), I'll go to the {indoors} with you on {day}.
    a_tickets:
      inform -> b_time:
        - The {indoors} always has (spare|cheap) tickets at the door.
        - I already have two free passes for the {indoors}.
      directive -> b_time:
        - Let's book the {indoors} (online|tonight), just to be safe.
        - Leave the tickets for the {indoors} to me.
      commissive -> b_time:
        - I'll (buy|book) two tickets for the {indoors} tonight.
        - I'll (call|ring) the {indoors} and reserve our places.
    b_time:
      inform -> a_meet:
        - (Great|Perfect), I'm free from {time} on {day}.
        - (Great|Perfect), the best time for me is {time}.
      question -> a_meet:
        - (Great|Perfect). Does {time} on {day} suit you?
        - (Great|Perfect). Is {time} a good time to meet?
      directive -> a_meet:
        - Then let's (meet|set off) at {time} on {day}.
        - Please be ready by {time} on {day}, then.
      commissive -> a_meet:
        - (Agreed|It's a deal), I'll be ready at {time} on {day}.
        - (Agreed|It's a deal), I'll meet you at {time}.
    a_meet:
      inform -> b_close:
        - That time suits me, and the {meet} is a handy meeting point.
        - I can easily get to the {meet} by {time}.
      question -> b_spot:
        - That time works. Is the {meet} easy for you to reach?
        - Can you get to the {meet} by {time}?
      directive -> b_close:
        - Fine, (meet|wait for) me at the {meet} at {time}.
        - Let's meet at the {meet} at {time}, then.
      commissive -> b_close:
        - (Sure|Okay), I'll be at the {meet} at {time}.
        - (Sure|Okay), I'll pick you up from the {meet} at {time}.
    b_spot:
      inform -> end:
        - Yes, the {meet} is only (five|ten) minutes from my flat.
        - Yes, I live just around the corner from the {meet}.
      directive -> end:
        - Yes, just look for me at the {meet} at {time}.
        - Yes, (call|text) me when you reach the {meet}.
      commissive -> end:
        - Yes, I'll (walk|cycle) to the {meet} on {day}.
        - Yes, I promise I'll be at the {meet} by {time}.
    b_close:
      inform -> end:
        - The {meet} is perfect. I'm looking forward to {day}.
        - That's settled, then. It's going to be a (great|fun) {day}.
      question -> a_bring:
        - Do I need to bring anything on {day}?
        - What should I bring to the {meet}?
      directive -> end:
        - Don't be late, and (call|text) me from the {meet}.
        - Please send me a reminder on {day} morning.
      commissive -> end:
        - (Okay|All right), I'll see you at the {meet} on {day}.
        - I promise I'll be there at {time} sharp.
    a_bring:
      inform -> end:
        - A (warm coat|little money) is all you need on {day}.
        - Nothing at all. I have everything we need.
      directive -> end:
        - Just bring (an umbrella|a camera|some snacks) on {day}.
        - Please bring (an umbrella|a camera|some snacks) to the {meet}.
      commissive -> end:
        - Nothing, I'll bring (sandwiches|snacks) for both of us.
        - Don't worry, I'll take care of everything for {day}.
