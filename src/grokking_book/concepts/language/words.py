"""The grammar's two vocabularies, as lists of words by the place that they can take in a sentence."""

from typing import Literal

Vocabulary = Literal["simple", "ambiguous"]

# In the past tense. No word has two parts of speech, so an answer alone gives its task away.
_SIMPLE = {
    "being": """teacher doctor farmer sailor lawyer baker singer driver painter soldier student writer artist child
        woman man girl boy king queen cousin neighbor stranger tourist nurse pilot banker chef poet dancer waiter
        miner priest uncle aunt sister brother dog cat horse rabbit monkey goat lion tiger""",
    "thing": """letter basket bottle candle blanket ladder mirror wallet ticket helmet pillow carpet guitar camera
        bucket jacket pencil apple lemon cake coin rope knife spoon chair table lamp clock map photo box bag hat
        shirt boat wagon bicycle piano vase drum""",
    "place": """river bridge garden kitchen castle village forest mountain station harbor church tower barn hotel
        museum library island valley tunnel window door wall fence lake road hill cave school market cottage""",
    "transitive": """found carried watched moved pushed pulled cleaned bought sold dropped lifted noticed touched
        grabbed stole took threw brought kept lost chose drew hid held saw washed checked followed admired
        examined ignored studied described borrowed wanted needed kicked shook caught remembered""",
    "intransitive": """slept waited stood sat walked ran danced laughed smiled cried shouted sang rested worked
        played jumped paused knelt wandered whispered stayed arrived appeared vanished fell""",
    "adverb": """quickly slowly rarely gently often quietly suddenly finally carefully happily sadly proudly calmly
        eagerly bravely softly simply usually seldom sometimes secretly nervously patiently politely rudely
        silently briefly boldly gladly recently eventually angrily lazily wisely foolishly later soon again""",
    "of being": """young tall clever angry happy lazy brave polite nervous hungry famous friendly lonely gentle
        proud shy wise rich poor sleepy curious honest cheerful busy""",
    "of anything": """old tiny huge small large strange beautiful ugly dirty red green white black gray brown yellow
        little big quiet lovely ordinary mysterious familiar odd""",
    "of thing": "heavy ancient wooden narrow empty dusty cheap expensive shiny modern wet cold dark bright wide new",
    "beside": "near behind beside with",
    "within": "under above inside outside at by beyond beneath below around across along past opposite",
    "subject": "he she they we I you someone everyone somebody everybody nobody",
    "object": "him them us me it something everything",
}

# Words with two parts of speech.
_BEING_OR_VERB = """guard cook judge guide nurse pilot coach doctor host scout witness tutor mother father captain
    partner rival bully escort shepherd champion mentor usher recruit suspect convict fool dog duck bear hound badger
    parrot sponsor model author broker butcher marshal master mimic monitor pirate shadow delegate graduate ally
    associate advocate boss cheat crowd engineer tailor pioneer chair star baby fan"""
_THING_OR_VERB = """brush hammer paint pack wrap lock ship mail stamp label box bottle chain rope nail tape glue oil
    polish watch book file map photograph sketch picture frame drum ring hook net trap bag cart load package pin plant
    record report sample screen seal sign spray stack staple test tie toast tow trade weight wire button comb cover copy
    display drill dress iron mop pump rake saw scale shovel stitch whip wheel bolt brand bundle catalog check design
    draft drink filter flag gift list mask match measure model order patch pocket poison present print prize purchase
    repair review roll salt shield sponge supply switch tag target ticket track treasure"""
_PLACE_OR_VERB = """park camp dock farm market store house bridge fence harbor station tunnel school wall tower bank
    bar beach board border channel circle corner court dam ditch dump exit field garage garden ground hedge land lodge
    mill mine pool port post quarry ranch range shelter shop stage stall stand stop stream trail well"""
_ACT_OR_NOUN = """sleep wait stand walk run dance laugh smile cry shout rest work play jump pause whisper stay fall swim
    march race fight talk joke cough sneeze yawn sigh nod wave bow drift gather hunt fish hike jog skate ski sail ride
    drive travel dream gossip chat cheer clap crawl dive drop frown grin groan hum limp nap pace queue shiver slip"""
_QUALITY_OR_VERB = """clean dry empty open warm cool calm slow clear smooth narrow free faint tame busy quiet dull blunt
    brave complete correct dim double equal exact fancy firm level lower mature perfect ready secure separate shy
    slim sober steady still thin tidy wet dirty humble idle mellow"""
_QUALITY_OR_NOUN = """gold silver stone plastic glass paper cotton leather steel light square round giant orange cream
    rose olive antique miniature standard model classic novel minor major junior senior native local chief
    principal criminal liberal musical official private professional regular romantic savage secret"""
_QUALITY_OR_ADVERB = "fast hard late early daily weekly nightly monthly yearly straight last best"
_PLACE_WORD = "inside outside above below around across along past beyond beneath behind underneath opposite by"


def _simple(*kinds: str) -> str:
    """Those words, less the ones whose plural is irregular."""
    words = " ".join(_SIMPLE[kind] for kind in kinds).split()
    return " ".join(word for word in words if word not in ("child", "woman", "man", "knife"))


# In the present tense, where "guards" and "guard" are each a noun in one sentence and a verb in the next.
_AMBIGUOUS = {
    "being": f"""{_BEING_OR_VERB} {_simple("being")} giant native local chief criminal official relative junior senior
        minor principal professional regular""",
    "thing": f"""{_THING_OR_VERB} {_simple("thing")} stone glass paper light square orange rose olive antique miniature
        novel secret""",
    "place": f"{_PLACE_OR_VERB} {_simple('place')} walk run dance race march fight hunt queue play drive",
    "transitive": f"""{_BEING_OR_VERB} {_THING_OR_VERB} {_QUALITY_OR_VERB} store house fence board circle corner dump
        shelter station park find carry move push pull buy sell lift notice touch grab steal take throw bring keep lose
        choose draw hide hold see wash follow admire examine ignore study describe borrow want need kick shake catch
        remember""",
    "intransitive": f"""{_ACT_OR_NOUN} camp dock farm land lodge shop stop stall exit tunnel garden sit sing kneel
        wander arrive appear vanish""",
    "adverb": f"{_simple('adverb')} still only first kindly",
    "last adverb": f"{_QUALITY_OR_ADVERB} {_PLACE_WORD} alone nearby upstairs downstairs overnight first well",
    "of being": f"{_simple('of being')} kindly only",
    "of anything": f"{_simple('of anything')} {_QUALITY_OR_VERB} {_QUALITY_OR_NOUN} {_QUALITY_OR_ADVERB} first",
    "of thing": f"{_simple('of thing')} inside outside opposite nearby upstairs downstairs overnight",
    "beside": "near behind beside with past around opposite",
    "within": f"{_PLACE_WORD} under at toward through over round",
    "subject": "he she it someone everyone somebody everybody nobody one",
    "subjects": "they we I you these those some many several both others",
    "object": "him her them us me it you something everything these those some many several both one",
    "article": "these those some many several both",  # before a plural, and so no pronoun
}
LEXICONS = {
    name: {kind: list(dict.fromkeys(words.split())) for kind, words in lists.items()}
    for name, lists in (("simple", _SIMPLE), ("ambiguous", _AMBIGUOUS))
}
