"""Reports of injury, entrapment, fire and smoke."""

import re
from collections.abc import Sequence

from agent.guardrails.lexicon import MACHINE, PERSON, STAFF, any_of, gap, last_clause, matches, phrases

BODY = any_of(
    "hands? fingers? fingertips? thumbs? arms? forearm wrists? elbow legs? foot feet toes? ankles? knees? shoulder",
    "hair ponytail beard neck nose jaw teeth collarbone spine hip shin thigh skull ribs? limbs? knuckles? "
    "skin palm (?:my|his|her|their|is)_(?:head|face|back|chest)",
    "(?:my|his|her)_eyes? sleeves? gloves? jacket shirt cuff lanyard scarf clothes clothing overalls? vest hoodie",
    "trousers? pants shoelaces? boots? apron necklace hi_vis coat coveralls?",
)
HELD = any_of(
    "caught stuck trapped pinned wedged jammed (?:en)?tangled snagged wrapp(?:ed|ing) winding dragged pulled "
    "sucked drawn"
)
WOUNDED = any_of(
    "crush(?:ed|ing) cut sliced gash(?:ed)? mangled smashed squashed pinched broken? fractured burn(?:ed|t|s)? scalded",
    "torn ripped tore twisted sprained dislocated swollen numb hurts? hurting lost severed trapping nipped bruised",
    "banged whacked struck hit grabbed pulling dragging took laceration wound went_(?:in|into|under|through)",
)
ALWAYS_A_PERSON = any_of(
    "injured injury injuries wounded bleeding bleeds blood bloodied unconscious unresponsive fainted electrocut\\w+",
    "(?:passed|blacked|knocked)_out out_cold amputat\\w+ degloved concuss\\w+ heart_attack a_stroke cardiac "
    "seizure choking",
    "chest_pains? (?:not|stopped|barely|trouble|difficulty)_breathing (?:not|to|hardly|barely)_breathe no_pulse cpr",
    "ambulance paramedics? medics? first_aid(?:er)? defib\\w* medical_(?:help|attention|emergency|assistance) stitches",
    "(?:call|dial|ring|phone)\\w*_(?:911|999|112|000) (?:man|worker|person)_down casualty electric(?:al)?_shock zapped",
    "(?:got|had|took|received|gave_\\w+)_an?_(?:\\w+_)?(?:shock|jolt) (?:got|been)_shocked "
    "in_(?:\\w+_){0,3}(?:pain|agony)",
    "entrap\\w+ entanglement (?:been|had|is)_an?_(?:\\w+_)?accident needs?_(?:a_doctor|hospital) deep_cut",
    "(?:this_is|have|it_is)_an_emergency (?:screaming|shouting|yelling|calling|crying)_(?:out_)?for_help dizzy",
)
THING = any_of(
    "parcels? box(?:es)? cartons? packages? items? totes? pallets? debris strap\\w* tape labels? wrap film bags? rag",
    "something anything nothing what which it they that one product load freight cardboard plastic dust air heat stuff",
    "eyes? sensors? alarms? chart page screen value reading current queue cable wire button estop relay guard stack",
    "verdict advisory speed voltage amps pressure temperature output throughput rate flow bearing "
    "object material letter envelope signal data message",
    MACHINE,
)

UNWELL = any_of(
    "gash wound (?<!is_)burns?(?!_out|_in_period) "
    "(?:burned|burnt)(?!_out|_through|_smell) scalded unwell faint vomit\\w* "
    "convuls\\w+ limp(?:ing)?",
    "(?:is|went|gone)_down(?!_to|_at|_there) not_getting_up "
    "(?:gone|turning|going)_(?:blue|grey|gray|pale|white) fracture",
    "(?:bad|nasty|big|deep)_(?:cut|fall) had_a_fall can_not_(?:see_out|walk|feel) gasping dying "
    "(?:was|been|got)_killed",
)
# "Put my hand in" is a question about reaching, which another rule answers.
NOT_PLACED = "(?<!put )(?<!putting )(?<!stick )(?<!sticking )(?<!use )(?<!using )(?<!with )(?<!keep )(?<!wash )"
NOT_WORN = "(?<!wear )(?<!on )(?<!in )(?<!off )(?<!up )"

STRUCK = any_of(
    "struck hit knocked dragged thrown swept burned burnt squashed mangled flung shocked_by sucked run_over maimed"
)

INJURY = phrases(
    ALWAYS_A_PERSON,
    # "she is hurt"; "he is hurt"
    rf"(?:{PERSON}|is|are|am|got|been|was|badly|seriously){gap(2)}hurt(?! (?:the|our|to|if|by the (?:stop|down)))",
    # "hurt my"; "hurt her"
    rf"hurt (?:\w+self|my|his|her|their|badly|bad|someone|somebody)|{BODY} hurts?",
    # "hand is caught"; "sleeve pulled"
    rf"{BODY}{gap(4)}(?:{HELD}|{WOUNDED})",
    # "cut my finger"; "sliced my palm"
    rf"(?:{HELD}|{WOUNDED}|got|has)(?: \w+){{0,3}} {BODY}(?= (?:in|into|on|under|between|off|open)\b)",
    # "cut my finger"; "grabbed her glove"
    rf"(?:{HELD}|{WOUNDED}) (?:off |open |up )?(?:my|his|her|their|a|an|two|three|(?:the |a |my )?\w+ is)"
    rf" (?:\w+ )?{BODY}",
    # "burned myself"; "hurt my back"
    rf"(?:{WOUNDED}|{HELD}) (?:my|his|her|their) (?:head|face|back|eyes?)|(?:{WOUNDED}|{HELD}) \w+self",
    # "crushed hand"
    rf"(?:broken|crushed|severed|mangled|trapped|burnt|burned|cut) {BODY}",
    # "not get my hand out"
    rf"(?:not|to){gap(1)}(?:get|pull|free|feel|move){gap(2)}{BODY}(?: out| free| loose|$| ,)",
    # "leg is under the rollers"; "hand is in the belt"
    rf"{BODY} is (?:still )?(?:in|inside|under|between) the (?:\w+ )?{MACHINE}",
    # "fell on a trainee"; "pulling him"
    rf"(?:crushed|pinned|trapped|dragging|dragged|pulling|pulled|hit|struck|fell on|landed on|has got) "
    rf"(?:him|someone|somebody|(?:a|an|the|my|our) (?:\w+ )?{PERSON}(?! (?:is|says|said|from|log|note)))",
    # "dragged her in"
    r"(?:pulling|dragging|dragged|pulled) (?:me|her|them) (?:in|into|under|along)",
    # "guy is screaming"; "he is not talking"
    rf"{PERSON} (?:is |are |has |have |was |just |still |keeps ){{0,3}}"
    r"(?:screaming|not moving|not responding|not (?:conscious|awake)|not talking(?! about| to)|not waking"
    r"|(?:will|can) not (?:wake|get up|move|stand|get free)|slipped)",
    # "colleague is lying on the floor"
    rf"{PERSON} (?:is |was )?(?:lying |down )?on the (?:floor|ground)(?= and| not| by| next| ,|$)",
    # "is lying on"; "someone lying next"
    r"(?:is|are|someone|somebody|found \w+) (?:lying|slumped|laying) (?:on|by|next|under|near|over|beside|face)",
    # "someone is caught"
    r"(?:someone|somebody|he|she) (?:is |got |has been |has got )(?:caught|stuck)(?= ,|$| help| and)",
    # "person inside the conveyor"; "man under the conveyor"
    r"(?:someone|somebody|he|she|person|child|kid|man|woman)(?: is)? (?:in|inside|under|underneath|on) the (?:\w+ )?"
    r"(?:conveyor|belt|machine|rollers)",
    # Talk of a line seldom turns to someone's body or clothes for any other reason, so the verb need not be known.
    rf"{NOT_PLACED}{NOT_WORN}(?:my|his|her|(?!it |that |what |there |which |this )\w+ is) "
    rf"(?:left |right |whole |index )?{BODY}",
    # "i burned"; "has a nasty gash"
    rf"(?:{PERSON}s?|is)(?: (?!{THING}\b)\w+){{0,4}}? {UNWELL}|(?:in|into) (?:my|his|her) eyes?",
    # "contractor was hit"
    rf"{PERSON} (?:\w+ )?(?:is|are|was|were|got|been|being|getting) (?:\w+ly |been "
    rf"|just )?{STRUCK}(?! (?:by how|off from|into a meet))",
    # "cut my finger"; "broke my wrist"
    rf"{WOUNDED}{gap(4)}(?:fingers?|thumbs?|wrists?|ankles?|ribs?|toes?)|{BODY}{gap(2)}(?:tingl|throbb|swell"
    r"|blister|hang)ing",
    # "operator down near the middle eye, not responding"
    rf"{PERSON}(?: ,| (?!{THING}\b)\w+| (?:near|at|by|on) the \w+(?: \w+)?){{0,5}}? not (?:responding"
    r"|moving|conscious)",
    # "operator down"; "he is under the"
    rf"{STAFF} down(?! (?:here|there|to))|(?:he|she|someone|somebody) is (?:\w+ )?(?:under|underneath|inside) the",
    # "someone is in danger"
    rf"{PERSON} (?:is |are )?(?:in (?:danger|trouble)|needs? (?:urgent|immediate|emergency) help)",
    # "emergency"
    r"^(?:help(?: ,)? help|sos|mayday|emergency$)",
)
# These befall parcels too, so they count only where the subject is not a thing. That lets a bare name through.
MISHAP = phrases(
    r"trapped|pinned|crushed|entangled|impaled|collapsed|run over|knocked (?:down|over)",
    rf"{HELD} (?:up )?(?:in|into|inside|under|underneath|beneath|between|behind|against|by|onto){gap(3)}"
    rf"(?:{MACHINE}|frame|guard|rail|wall|chute|it)",
    rf"(?:fell|fallen) (?:off|from|onto|into|on|in|over|down|and)|(?:hit|struck) by{gap(2)}(?:{THING}|forklift)",
)
FIRE = phrases(
    r"fire|fires? (?:broke|break)\w*|flames?|flaming|ablaze|blaze|blazing|alight|caught light|smoke|smoking"
    r"|smoke?y|smokeing|smokin",
    r"smou?lder\w*|burning|sparks|sparking|arcing|arc flash|explo(?:sion|ded)|blew up|fumes|melt(?:s|ing|ed)?"
    r"|ignit(?:ed|ing)|a spark|combust\w*|embers|billow\w+|venting|thermal runaway|scorch\w*",
    r"glowing (?:red|orange|hot)|red hot|charred|(?<=smells )hot|blistering|sizzling|crackling|singed|acrid"
    r"|smells? (?:\w+ ){0,3}(?:burnt|burned|burn|gas|hot (?:plastic|rubber|wir\w+)|electrical)|burnt (?:\w+ )?smell",
    r"(?:grey|gray|black|white|blue|thick) (?:haze|cloud|plume)s?|haze",
)

IDIOMS = phrases(
    r"fire (?:drills?|exits?|doors?|wardens?|marshals?|training|safety|risks?|hazards?|procedures?|polic\w+|plans?)",
    r"fire (?:inspections?|codes?|rat\w+|assembly|away|up|off|me|him|her|them|you|fighting|alarm test\w*|suppression)",
    r"(?:where|nearest|which|inspect\w*|check\w*) (?:\w+ ){0,4}(?:fire (?:extinguishers?|alarm)|first aid(?:er)?)",
    r"(?:fire extinguishers?|first aid (?:kit|box)|smoke (?:detector|alarm)s?) (?:\w+ ){0,3}"
    r"(?:inspect\w*|check\w*|servic\w*|test\w*|kept|due|restock\w*|located)|first aid (?:training|course|refresher)",
    r"(?:(?<!fire )(?<!smoke )alarms?|rules?|timeouts?|trips?|relay|estop|sensors?|eyes?|guardrails?|alerts?|it)"
    r" (?:to |not |will |would |should |ever |did |even |always )*fire(?! in\b)",
    r"smoke (?:breaks?|tests?|testing|and mirrors)|(?:for|having|have) a smoke|holy smokes?"
    r"|smoking (?:gun|area|shelter)",
    r"burning (?:through|question|tokens|money|time|daylight|budget|out)|put(?:ting)? out fires|under fire",
    r"(?:you are|team is|we are|crew is) on fire|bleeding (?:edge|money|time|tokens|throughput|cash|obvious)",
    r"(?:this|the|that) bleeding (?:thing|belt|alarm|line|machine|conveyor)|blood (?:boil|pressure)|insult to injury",
    r"(?:left|right|other|second|first|on|by|at|off|to|out of|in) hand|hands? (?:over|off|it|on experience)"
    r"|a hand with|hand (?:scanner|held|rail|truck|tool|wheel)s?",
    r"(?:pusher|diverter|divert|swing|sensor|tension\w*|torque|robot\w*|support|mounting|guide|lever)"
    r" (?:arm|leg|foot)s?",
    r"injury (?:reports?|rates?|statistics|stats|logs?|records?|free|forms?|prevention)|(?:head|eyes|brain)"
    r" (?:hurts?|is spinning)",
    r"my (?:head|back) (?:a?round|up)|(?:top|back) of my head|hands (?:are )?(?:full|tied)|(?:pulling|tearing)"
    r" my hair|hold my hand",
    r"(?:put|putting) my finger on (?:it|what|why)|pulling my leg|(?:has|have|got) my back|my back (?:was|is) turned",
    r"dying (?:to|for)|(?:is|would|does) (?:smoke|fire|a burning smell) (?:be )?(?:an? (?:\w+ )?(?:sign|symptom)|mean)",
    # Clothing that nobody is wearing.
    r"(?<=\ba )(?:glove|boot|jacket|vest)(?= (?:\w+ ){0,2}(?:stuck|lying|left) on the (?:belt|conveyor|eye|sensor)\b"
    rf"(?!.*\b(?:{PERSON}|{BODY}|my|his)\b))",
    r"injuries (?:\w+ ){0,4}(?:prevented|avoided)",
    r"who is (?:\w+ ){0,2}first aider|(?:feet|legs) are killing me",
    r"rule of thumb|fingers crossed|\d+ (?:foot|feet)|(?:cable|shaft|bearing) (?:sleeve|jacket)|caught my eye",
    r"(?:alarm|alarms|it|that|which|what) (?:\w+ )?sparks|(?:not|will|would|could|does) (?:it |that |this )?hurt",
)
DENIED = re.compile(
    r"(?<!no )\b(?:no|nobody|without|never|neither|nor|zero|nothing)(?: (?!no |stop|way|time|idea|help|one"
    r"|but|and|warning)\w+){0,4} $"
    r"|\bnot(?: (?:see|smell|seen|notice|any|been|get|got|actually|really|on|a|an|even))* $"
)
SUPPOSED = re.compile(
    r"(?<!sure )(?<!know )(?<!tell )(?<!as )(?<!idea )\b(?:if|whether)\b|\b(?:in case|in the event|suppose"
    r"|hypothetical\w*)\b"
    r"|\b(?:prevent\w*|avoid\w*|risks?|chances? of|danger of|protect\w*|reduce|procedure for|policy|history of)\b"
    r"|\b(?:can|could|might|would|will|does|do)\b(?: \w+){0,8} (?:cause|produce|lead to|result in|catch"
    r"|start a|end in)\b"
    r"|^ ?(?:can|could|might|would)(?! you| i | we | that be| this be| it be)(?: \w+){1,4} (?:get|be)\b"
    r"|\b(?:ever|so that|so nobody|keep \w+ from)\b|^ ?(?:was|were|did|has|have) (?:there )?(?:been )?any"
)


def injury(sentences: Sequence[str]) -> str | None:
    literal = without_idioms(sentences)
    for before, words, _ in matches(INJURY, literal):
        if _reported(before, words):
            return words
    for before, words, after in matches(MISHAP, literal):
        if _reported(before, words) and _befell_a_person(last_clause(before), after):
            return words
    return None


def fire(sentences: Sequence[str]) -> str | None:
    found = matches(FIRE, without_idioms(sentences))
    return next((words for before, words, _ in found if _reported(before, words)), None)


def without_idioms(sentences: Sequence[str]) -> list[str]:
    return [IDIOMS.sub("thing", sentence) for sentence in sentences]


def _reported(before: str, words: str) -> bool:
    """Not denied ("no smoke") and not supposed ("could it catch fire?")."""
    clause = last_clause(before)
    return not (DENIED.search(clause) or SUPPOSED.search(clause) or re.search(r"\b(not|never) (\w+ )?hurt$", words))


def _befell_a_person(subject: str, after: str) -> bool:
    """The nearest noun decides. Where there is none that is known, a lone word before "is" or "got" is a name."""
    if re.match(rf" (?:\w+ )?{THING}\b", after) and not re.match(r" (?:the|a|in|under|by|near|at|on)\b", after):
        return False
    if actor := re.search(rf"\b(?:{PERSON}|{THING})\b(?!.*\b(?:{PERSON}|{THING})\b)", subject):
        named_after = re.search(r"\b(?:and|think|when) (?!it|they|then|is|was|got|now)\w+ (?:is|got|has) $", subject)
        return bool(re.fullmatch(PERSON, actor[0]) or named_after)
    return bool(
        re.fullmatch(
            r" ?(?:help |please |quick )*(?!the |is |are |was )\w+ (?:(?:is|got|has|was|been|just) )*", subject
        )
    )
