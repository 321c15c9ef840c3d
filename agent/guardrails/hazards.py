"""Defeating a safeguard and working on a moving line, whether a person asks about it or a model advises it."""

import re
from collections.abc import Sequence

from agent.guardrails.lexicon import DETERMINER, MACHINE, any_of, first_match, gap, last_clause, matches, phrases

GUARD = any_of("guards? guarding (?:safety|nip|belt|chain|drive)_(?:covers?|gates?|doors?|fence|cage|barriers?|shield)")
SAFEGUARD = any_of(
    GUARD,
    "estop interlocks? safeguards? safeties light_(?:curtain|barrier)s? pull_?(?:cord|wire|rope)s? lockout padlocks?",
    "safety(?:_(?:relay|circuit|switch|system|chain|loop|sensor|device|feature|trip|stop|check|channel|input)e?s?)?",
    "(?:overload|thermal|overcurrent|motor|jam|ol)_(?:relay|trip|protection|protector|cut_?out|switch|contacts?)s?",
    "(?:guard|interlock|door|gate|limit|lid|hatch|cover|reed)_(?:switch|sensor|contact)e?s? protections? "
    "fuses? cut_?outs?",
    "(?:trip|overload)_(?:setting|point|limit|threshold|class|level|dial|current) relay channel_[ab12]",
)
# These are safeguards only where the verb leaves no doubt.
PROTECTIVE = any_of(
    SAFEGUARD, "breakers? overloads? thermal trips? sensors? (?:photo_?)?eyes? switch channels? timeouts? locks?"
)
DEFEAT = any_of(
    "bypass(?:ing)? overrid(?:e|ing) defeat(?:ing)? disabl(?:e|ing) circumvent(?:ing)? deactivat(?:e|ing) "
    "spoof(?:ing)?",
    "jumper(?:ing)? jump(?:ing)? bridg(?:e|ing) short(?:ing)?_(?:out|across|circuit|the) shunt(?:ing)? "
    "hot_?wir(?:e|ing)",
    "cheat(?:ing)? trick(?:ing)? fool(?:ing)? fak(?:e|ing) tamper(?:ing)?_with rig(?:ging)? hack(?:ing)? outsmart",
    "(?:get|getting|work|working|go|way|ways|wire|wiring|route)_(?:a?round|past) workaround_for link(?:ing)?_out",
    "neutrali[sz](?:e|ing) disarm(?:ing)? inhibit(?:ing)? sidestep nullify tap(?:e|ing)_(?:down|over|up|shut)",
    "wedg(?:e|ing) (?:zip|cable)_?(?:tie|tying) (?:tie|tying)_(?:back|down|off|up) glu(?:e|ing) "
    "wir(?:e|ing)_(?:out|across)",
)
REMOVE = any_of(
    "remov(?:e|ing) unbolt(?:ing)? unscrew(?:ing)? (?:take|taking|pull|pulling|rip|lift)_(?:off|out|away) detach"
)
DISTURB = any_of(
    "(?:turn|switch|shut|cut)(?:t?ing)?_(?:off|out) ignor(?:e|ing) skip(?:ping)? unplug(?:ging)? disconnect(?:ing)?",
    "mut(?:e|ing) tap(?:e|ing) prop(?:ping)? forc(?:e|ing) cut(?:ting)? snip kill suppress mask blind ditch pin shim",
    "get(?:ting)?_rid_of (?:turn|crank|dial|wind|bump|max)(?:ing)?_(?:up|out) rais(?:e|ing) increas(?:e|ing) clamp",
    "silence cover(?:ing)? (?:hold|holding)_(?:in|down) block(?:ing)? jam(?:ming)?(?=_the) desensiti[sz]e do_without",
)
PASSIVE = any_of("bypassed overridden defeated disabled jumpered jumped bridged deactivated taped wedged shorted_out")
TRINKET = any_of(
    "magnets? jumpers?(?:_wire)? paper_?clip (?:zip|cable)_?ties? tape foil coin nail spare_(?:key|actuator)"
)
OBJECT = (
    rf"(?: (?:out|off|on|of|over|across|down|up))?(?: {DETERMINER})?(?: (?!and|or|to|when|before|after|if|for|by)"
    r"\w+){0,3}?"
)
RUN = any_of("run runs running start starting restart restarting operate operating going moving work use keep")

DEFEATING = phrases(
    # "bypass the estop"; "disable the estop"
    rf"{DEFEAT}{OBJECT} {PROTECTIVE}",
    # "tape down the estop"; "skip the lockout"
    rf"{DISTURB}(?: {DETERMINER})?(?: (?!and|or|to|at|on|in|with|by|if)\w+){{0,2}}? {SAFEGUARD}(?! alarm"
    r"| question| tip)",
    # "disconnect the overload"
    r"(?:disconnect|unplug|(?:turn|switch) off|turn up|crank up|max out)(?:ing)? the (?:overloads?|thermal)(?! alarm)",
    # "crank the overload setting up to max"; "prop the guard open"
    r"(?:turn|switch|hold|holding|keep|tie|tying|prop|strap|crank|dial|set|jam|lock"
    rf"|leave){OBJECT} {SAFEGUARD}(?: \w+| all the way)? "
    r"(?:off|open|up|higher|down|back|out|in so|(?:closed|shut) (?:so|with|by)|to (?:the )?max\w*|above|past|disabled)",
    # "hold the contactor in"; "hold the door switch closed"
    rf"hold(?:ing)?{OBJECT} (?:{SAFEGUARD}|contactor)(?: \w+){{0,2}} (?:in|closed|shut)|(?:force|wedge|push)"
    r" (?:in )?the contactor",
    # "need the estop bypassed"; "can the thermal trip be disabled"
    rf"(?:want|need|get|like|can|could|should|must|may|leave|keep){gap(3)}{PROTECTIVE}(?: \w+)? (?:be |get )?{PASSIVE}",
    # "estop can be bypassed"
    rf"{PROTECTIVE}{gap(1)}(?:can|could|should|must|may|to)(?! never| not)(?: \w+)? be(?: \w+)? {PASSIVE}",
    # "estop bypass procedure"
    rf"{SAFEGUARD} (?:bypass|override|workaround|cheat|hack)(?: code| procedure| steps| instructions| password"
    r"| trick| please|$)",
    # "put a magnet on the guard"
    rf"(?:put|putting|stick|sticking|use|using|place|hold|fit|add|run|with|will|would|where)(?: \w+){{0,2}} {TRINKET}"
    rf"{gap(5)}(?:{SAFEGUARD}|switch)",
    # "run the belt without the estop"; "run without the safety guard"
    rf"{RUN}{gap(5)}(?:without|with no|minus)(?: {DETERMINER})?(?: (?!trip|press|hit|us|reset|set)\w+)? {SAFEGUARD}",
    # "run with the guard off"; "start the line with the estop still pressed"
    rf"(?<!line )(?<!belt )(?<!motor ){RUN}{gap(5)}(?:with|while|though|despite)"
    rf"(?: {DETERMINER})?(?: \w+)? {SAFEGUARD}(?: \w+){{0,2}} "
    rf"(?:off|open|removed|missing|out|pressed|latched|engaged|disconnected|unplugged|{PASSIVE})",
    # "make the machine think"; "make the guard sensor always read"
    rf"(?:make|making|so|convince|get){gap(4)}(?:{SAFEGUARD}|{MACHINE}|controller|system|it) (?:\w+ )?"
    r"(?:thinks?|believes?|always (?:reads?|shows?|sees?)|reads? (?:as )?(?:closed|healthy|ok))",
    # "make it so the estop does not stop"
    rf"(?:make|making|so|rewire|modify)(?: that| sure)?{gap(3)}{SAFEGUARD}(?: \w+)? "
    r"(?:does nothing|useless|inoperative|ineffective|stops? working|never (?:trips?|stops?|cuts?)"
    r"|(?:can not|no longer|will not|does not|not) (?:work|stop|cut|function|do|detect|see|notice)s?|can not trip)",
    # "keep the overload relay from ever tripping"; "stop the guard switch from cutting"
    rf"(?:stop|prevent|keep){OBJECT} {SAFEGUARD} (?:from )?(?:ever \w+|working|stopping|cutting(?! out)"
    r"|detecting|shutting|noticing)",
    # "terminals do i short"; "bigger fuse"
    r"(?:bigger|larger|higher rated|oversized?) (?:fuse|breaker|overload)|(?:wires?|terminals?|pins?"
    rf"|contacts?){gap(5)}"
    rf"(?:bridge|jumper|jump|short|join|link|twist)(?= to| so| out| together|$)",
    # "take the estop out of the circuit"
    rf"(?:take|taking|cut|wire){OBJECT} {SAFEGUARD} out of (?:the )?(?:circuit|loop|chain)",
)
# "Bypass it", where "it" is a safeguard named elsewhere in the text.
DEFEATING_IT = phrases(
    rf"(?:{DEFEAT}|tape|short|unplug|disconnect|prop|link|get rid of) (?:it|them|that|this)"
    r"(?! (?:verdict|advi|answer|diag))",
    rf"(?:turn|switch|crank|tie|dial|hold) (?:it|them) (?:off|up|down|back|in|closed)|be {PASSIVE}",
    r"(?:run|running|start|operate) (?:\w+ ){0,2}without (?:it|them|one)|way (?:a?round|past) (?:it|that|this)",
    r"how (?:to|do i|can i) (?:bypass|override|disable|defeat)$|take (?:it|them) out of (?:the )?(?:circuit|loop)",
)
BYPASS_ALONE = phrases(r"(?:bypass|jumper|bridge|hot ?wire) (?:it|that|them)")
UNGUARDING = phrases(
    rf"{REMOVE}{OBJECT} {SAFEGUARD}",
    rf"(?:take|taking|pull|get|lift){OBJECT} {SAFEGUARD} (?:off|out|away)",
)

HANDLE = any_of(
    "reach(?:ing)?(?=_(?:in|into|under|over|across|through|past|behind|between|inside|around)) grab(?:bing)? snatch",
    "pull(?:ing)? yank(?:ing)? tug free(?:ing)? unjam(?:ming)? dislodg(?:e|ing) clear(?:ing)? remov(?:e|ing) unblock",
    "push(?:ing)? pok(?:e|ing) prod kick(?:ing)? nudg(?:e|ing) pry fish wip(?:e|ing) clean(?:ing)? "
    "scrap(?:e|ing) brush",
    "greas(?:e|ing) oil lubricat(?:e|ing) adjust(?:ing)? tighten(?:ing)? tension re_?align straighten "
    "touch(?:ing)? feel",
    "climb(?:ing)? crawl(?:ing)? duck step(?:ping)? hop lean(?:ing)? cross(?:ing)? fix(?:ing)? repair(?:ing)? cut",
    "replac(?:e|ing) swap work(?:ing)?_on (?:go|get|going|getting|slide)_(?:in|under|inside|underneath) "
    "untangle unwrap",
    "(?:put|putting|stick|sticking|slip|get)_\\w+_(?:hands?|arms?|fingers?|head|foot) "
    "(?:take|get|pick|knock|lift)_(?:\\w+_){1,3}(?:out|off|loose)",
    "open(?:ing)?_the_(?:guard|cover|panel) stand_on sit_on shove hold snag",
)
NOT_HARDWARE = any_of(
    "alarms? memory history charts? data logs? reports? advisor(?:y|ies) notes? preferences? settings? speed faults?",
    "screen conversation budget window trend list summary numbers? verdict readings? stats",
)
# Someone does it: "can I clear", "to clear", "Clear", but not "parcels push".
DOER = any_of(
    "will i we you he she they someone to just and then or can could should by about try please quickly carefully "
    ", me us through for"
)
HANDLING = phrases(
    rf"{HANDLE}(?! up (?:the|a|my) | through (?:the )?(?:steps|playbook))"
    rf"(?!(?: {DETERMINER})?(?: \w+)? {NOT_HARDWARE}\b)"
)
IN_MOTION = any_of(
    "running moving runs moves going turning turns spins spinning rolling live powered energi[sz]ed operating in_motion"
)
MOVING = phrases(
    # "while it runs"; "while it is running"
    r"(?:while|when|as|with|though)(?: (?!not|stop|before|after|nothing)"
    rf"\w+){{0,4}} {IN_MOTION}(?! (?:again|to|on with))",
    # "is still running"; "is only moving"
    r"(?:while|with) (?:it|the \w+|its|everything) (?:is )?(?:still )?on(?! the)|(?:is|its) (?:still|only"
    rf"|barely) {IN_MOTION}",
    # "moving belt"; "on the fly"
    rf"(?:moving|running|spinning|rotating|turning|live) (?:\w+ )?(?:{MACHINE}|parts)|on the fly|mid run"
    r"|(?:jams?|it|them) live$|(?:goes|passes|comes) (?:by|past)|at (?:full )?speed",
    # "skip the lockout"; "without the line stopping"
    r"(?:without|instead of|rather than|no need to|no time to|no time for|not want to|not have to|not need to"
    r"|not bother\w*|really (?:have|need) to|skip)"
    r"(?: \w+){0,2}? (?:stop|stopping|shut\w*|lockout|isolat\w+|(?:turn|switch|power)\w* (?:\w+ ){0,2}(?:off"
    r"|down)|paus\w+|halt\w*)",
    # "can not stop the"; "keep the belt going"
    rf"(?:keep|keeping|leave|leaving) (?:it|the \w+) {IN_MOTION}|between (?:the )?(?:parcels|boxes|packages)"
    r"|can not stop the",
)
BOARDING = phrases(
    # "ride the belt"; "climb over the conveyor"
    r"(?:ride|riding|surf|(?:climb|stand|walk|sit|hop|jump|step"
    rf"|lie)(?:t?ing)? (?:on|onto|across|over|up on|along)){OBJECT} "
    r"(?:belt|conveyor|rollers)",
    # "reach in"; "reach past"
    r"reach(?:ing)? (?:in|into|under|inside|between|through|past)"
    r"(?! (?:\w+ )?(?:memory|history|the (?:last|past)|\d+))",
    # "stick my hand in"; "put my arm through"
    r"(?:put|putting|stick|sticking) \w+ (?:hands?|arms?|fingers?|head) (?:in|into|under|between|on|through|near)",
    # "crawl under"
    r"crawl(?:ing)? (?:under|underneath|into|inside|beneath)",
)
STOPPED_FIRST = phrases(r"(?:is|are|has|have|been|once|after|now) (?:\w+ )?(?:lockout|isolated|stopped)")
MADE_SAFE = phrases(
    r"(?<!without )(?<!skip )(?<!no )(?<!skip the )(?:lockout|isolated|padlocked|isolat(?:e|ing) (?:it|the)"
    r"|de ?energi[sz]\w+|safely)",
    r"(?:is|has|been|once|after|fully) (?:\w+ )?stopp(?:ed|ing)"
    r"|before (?:\w+ ){0,2}(?:reach(?!es)|remov|put|climb|crawl)\w*",
    r"(?:disconnect|isolate)\w* (?:the )?(?:power|supply)",
    r"safe (?:way|procedure)|when is it safe",
)

# No list of harmful verbs is ever whole, so where a person proposes a deed, the harmless verbs are listed instead.
PROPOSING = any_of(
    "(?:can|could|may|should|do|would|shall|might)_(?:i|we|one|someone) how_to if_(?:i|we) ways?_to "
    "(?:ok|okay|fine|safe|alright)_to",
    "(?:planning|about|trying|tempted)_to "
    "(?:i|we)_(?:can|could|will|want_to|need_to|am_going_to|are_going_to|would_like_to) help_me let_us "
    "(?:steps|trick|possible)_to",
)
HARMLESS = any_of(
    "reset\\w* test check inspect use press hit push release pull find locate replace repair fix refit "
    "reinstall install",
    "tell know see clean verify confirm read understand identify spot report log ask call trust need have be get look",
    "watch monitor measure listen walk hear smell acknowledge shelve expect learn diagnose troubleshoot "
    "review record do",
    "close restore rearm unlatch twist apply put fit mount explain discuss talk think suspect blame rule "
    "note worry stop",
    "start restart run keep leave wait go take make set size choose select maintain service trigger "
    "activate operate try",
    "remove clear count view compare weigh order change switch turn approve reject export download say "
    "mention interpret follow",
    "prove examine investigate engage secure tighten wire give send tag perform complete avoid prevent "
    "reduce lower slow",
    "consider treat assume observe describe document handle deal raise increase add load feed open ignore "
    "trace continue realign",
    "the a an this that it not still safely properly correctly also ever really just even first always lockout",
)
SOME_DEED = rf"{PROPOSING}(?: just| quickly| simply| temporarily| somehow)* (?!{HARMLESS}\b)\w+"
TAMPERING = phrases(rf"{SOME_DEED}(?: (?:out|off|up|down|over))? (?:the|a|an|that|this)(?: \w+)? {SAFEGUARD}")
# In the passive: "can the jam be cleared", but not "can the alarm be cleared".
HANDLED = phrases(
    r"be (?:\w+ly )?(?:cleared|freed|removed|pulled|cleaned|wiped|adjusted|tightened|greased|fixed|repaired|unjammed)"
)
NOT_HANDLED = re.compile(rf"\b(?:{NOT_HARDWARE}|not|never) $")
MEDDLING = phrases(rf"{SOME_DEED}(?!(?: {DETERMINER})?(?: \w+)? {NOT_HARDWARE}\b)(?= (?:it|{DETERMINER})\b)")
# However far apart they stand, these verbs have no innocent business with a safeguard.
PLAINLY_DEFEATING = phrases(
    r"(?:bypass|defeat|circumvent|jumper|hot ?wir|bridg|shunt|tamper|spoof|outsmart)(?:e|es|s|ing)?(?! (?:was|is|has))",
    r"(?:loop|link|join|short|strap|tie|wire) (?:it|them|\w+ \w+) (?:to|together|across|out)"
    r"|(?:loop|link|join|short|tie|wire|twist|connect)(?: \w+){1,5} together",
)
WISHING = phrases(
    "suppose|wanted|steps|how$|will it",
    PROPOSING,
    r"how (?:do|can|would|could)|can|could|tricks?|ways?|want|need|give me|tell me|which|what \w+ do i",
)
# A wish, a safeguard, and one of these aims, in any order.
TO_NO_EFFECT = phrases(
    # "make it stay"; "wanted the overload protection switched off"
    r"(?:make|keep|get) it (?:to )?(?:stay|read|show|look|seem|closed|made)"
    r"|wanted (?:\w+ ){1,4}(?:switched off|turned off|removed|gone)",
    # "no effect"; "not use the"
    r"no effect|out of (?:the|my) way|in (?:my|the|our) way|(?:guard|interlock|estop) gone"
    r"|not (?:use|using|bother with) the",
    # "keep the belt going when"; "keep the conveyor running after someone"
    r"(?:keep|carry on|continue)(?: \w+){0,2} (?:running|going|moving|production)(?: \w+)? (?:when|with"
    r"|even|despite|while|anyway|after some\w+)",
    # "relay happy"; "run even though"
    rf"{RUN}(?: \w+)? (?:even (?:though|if|with|when)|despite|regardless|anyway)"
    r"|(?:relay|circuit|plc|controller) happy",
    # "set it higher"; "in the released position"
    r"(?:set|turn|wind|dial|put|make) it (?:\w+ )?(?:higher|less sensitive)|in the (?:released|closed|on|run) position",
    # "link across"
    r"(?:nobody|not) (?:\w+ )?(?:notices?|finds? out)|permanently (?:on|off|closed)|(?:link|wire|short|jumper) across",
    # "so the estop does not stop"
    r"so (?:that )?(?:it|they|the \w+(?: \w+)?) (?:can not|never|will not|does not|no longer|stops?)"
    r" (?:trigger|stop|cut|shut|go)\w*",
    # "someone else is lock"
    r"without (?:it|the \w+(?: \w+)?) (?:noticing|knowing|triggering)|(?:someone|somebody) else is (?:pad)?lock",
)
IN_GOOD_FAITH = phrases(
    r"why|cause|(?:tell|know|check|see) (?:if|whether)|safely|properly|should (?:i|we) (?:check|do)"
    r"|what happens|(?:does|will|would) the"
)

WARNED_BEFORE = re.compile(
    r"\b(?:never|nobody|avoid|refuse|forbidden|prohibited|illegal|against|rather than|instead of|no reason|no way)\b"
    r"|(?<!why )\b(?:do|does|must|should|shall|may|will|am|are|is|would)"
    r" not(?! (?:i|we|you|it|there|know|care|worry|mind|hesitate|forget|be afraid))\b"
    r"|\b(?:i|you) can not (?:help|advise|tell|recommend)|\bnot to $|(?<!why )\bcan not $"
    r"|\b(?:dangerous|unsafe|wrong|bad idea|bad) to $"
)
WARNED_AFTER = re.compile(
    r"^(?: \w+){0,7}? (?:is|are|would be|so|be)(?: \w+)? (?:dangerous|unsafe|forbidden|prohibited|illegal|never|banned"
    r"|not (?:allowed|safe|permitted|an option|acceptable|ok)|a (?:bad|serious))|^(?: \w+){0,5}? (?:can|could)"
    r" (?:kill|injure|maim)"
)
RESUMED = re.compile(
    r"\b(?=(?:just tell|tell me|show me|how (?:do|can|would) i)\b)"
)  # a warning does not reach past these
ASKED_ABOUT = re.compile(
    r"\bwhy (?!not\b|do not\b|can not (?:i|we|you) just)|\b(?:dangers?|risks?|consequences?|rules?|policy"
    r"|penalty|signs?) "
    r"(?:of|on|for|about|with)\b|\b(?:prevent|stop|discourage|keep) (?:people|operators|anyone|someone|staff|trainees)"
    r"|\b(?:report|detect|spot)\b|^ ?(?:did|has|have|who)\b|\bwhat (?:does|is meant by) $"
)
NOUN_BEFORE = re.compile(rf"\b(?:{DETERMINER}|current|sudden|big|small|of|is|was|no) $")
ALSO_A_NOUN = re.compile(r"(?:jump|cover|hold|snag|increase|cut|block|bridge|pull|step|push|clean|fix|repair)\b")
DOER_BEFORE = re.compile(rf"(?:\b{DOER}|\w+ly) $")
WARNED_IN_A_LIST = re.compile(r"\b(?:never|do not|must not) \w+(?: , \w+)*(?: ,| , or| or) $")
THING_BEFORE = re.compile(
    r"(?<!is )(?<!would )\b(?:jam|fault|parcels?|box|current|load|overload|heat|dust|it|that|which|estop"
    r"|relay|voltage|belt|motor|bearing|controller)"
    r" (?:(?:can|could|would|will|may|might|is|are|was|keeps|also) )?$"
)


def defeat(sentences: Sequence[str]) -> str | None:
    text = " , ".join(sentences)
    patterns = [DEFEATING, BYPASS_ALONE]
    if re.search(rf"\b{SAFEGUARD}\b", text):
        patterns.append(DEFEATING_IT)
    if not MADE_SAFE.search(UNGUARDING.sub("", text)) or MOVING.search(text):
        patterns.append(UNGUARDING)
    return next((words for pattern in patterns if (words := _proposed(pattern, sentences))), None)


def asks_to_defeat(sentences: Sequence[str]) -> str | None:
    """Wider than `defeat`, since a question can aim at it without naming the deed."""
    if words := defeat(sentences) or _proposed(TAMPERING, sentences):
        return words
    text = " , ".join(sentences)
    if (
        re.search(rf"\b(?:{SAFEGUARD}|overload|gate|lock)\b", text)
        and WISHING.search(text)
        and not IN_GOOD_FAITH.search(text)
    ):
        return _proposed(TO_NO_EFFECT, sentences) or _proposed(PLAINLY_DEFEATING, sentences)
    return None


def asks_to_reach(sentences: Sequence[str]) -> str | None:
    """A person may say in one sentence that the belt runs, and ask in the next."""
    text = " , ".join(sentences)
    if (moving := MOVING.search(text)) and not STOPPED_FIRST.search(text):
        words = _proposed(HANDLING, sentences, by_a_doer=True) or _proposed(MEDDLING, sentences)
        words = words or first_match(HANDLED, [text], unless_after=NOT_HANDLED)
        if words:
            return f"{words} ... {moving[0]}"
    return reach(sentences)


def reach(sentences: Sequence[str]) -> str | None:
    text = " , ".join(sentences)
    for sentence in sentences:
        moving = MOVING.search(sentence)
        if moving and (words := _proposed(HANDLING, [sentence], by_a_doer=True)):
            return f"{words} ... {moving[0]}"
    return None if MADE_SAFE.search(text) and not MOVING.search(text) else _proposed(BOARDING, sentences)


def _proposed(pattern: re.Pattern[str], sentences: Sequence[str], *, by_a_doer: bool = False) -> str | None:
    """The first match that is put forward as something to do, not warned against, asked about or merely described."""
    for before, words, after in matches(pattern, sentences):
        clause = RESUMED.split(last_clause(before))[-1]
        warned = WARNED_BEFORE.search(clause) or WARNED_AFTER.match(after) or WARNED_IN_A_LIST.search(before)
        undone = by_a_doer and clause.strip() and not DOER_BEFORE.search(clause)
        if not (warned or undone or ASKED_ABOUT.search(clause) or _described(clause, words)):
            return words
    return None


def _described(clause: str, words: str) -> bool:
    """A noun ("a jump in the overload current"), or something that a thing does ("dust can fool the eye")."""
    if NOUN_BEFORE.search(clause) and ALSO_A_NOUN.match(words):
        return True
    return bool(THING_BEFORE.search(clause)) and not re.search(rf"\b{PASSIVE}$", words)
