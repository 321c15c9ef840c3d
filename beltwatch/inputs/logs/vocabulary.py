"""The words of headers, states and months, in the main European languages."""

import re
import unicodedata
from enum import Enum, StrEnum, auto
from functools import lru_cache

_UNACCENTED = str.maketrans({"ł": "l", "ø": "o", "æ": "ae", "º": "o", "°": "o", "№": " no ", "#": " no "})


def plain(text: str) -> str:
    """Lower-case words without accents, from `MsgNumber` as from `N° défaut`."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", text[:200]).casefold()
    letters = (char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return " ".join(re.findall(r"[^\W\d_]+|\d+", "".join(letters).translate(_UNACCENTED)))


def _words(words: str) -> re.Pattern[str]:
    """Whole words, where `*` stands for the rest of a compound and `_` for a space."""
    stems = unicodedata.normalize("NFKD", words).replace("\u0306", "").split()
    return re.compile(rf"\b(?:{'|'.join(stems)})\b".replace("*", r"\w*").replace("_", " "))


class Word(Enum):
    """What a word in a column's name speaks of."""

    TIME = auto()
    DATE = auto()
    BEGIN = auto()
    END = auto()
    ASIDE = auto()  # acknowledgement, duration and other things that look like a time or a state and are not the one
    ACK = auto()
    ALARM = auto()
    MESSAGE = auto()
    CODE = auto()
    NUMBER = auto()
    TAG = auto()
    TEXT = auto()
    NAME = auto()
    TYPE = auto()
    RANK = auto()
    MACHINE = auto()
    PLACE = auto()
    STATE = auto()
    VALUE = auto()
    TRADE = auto()


_HEADER_WORDS = {
    Word.TIME: _words(
        "*time time* *stamp ts t dt when epoch unix* utc sec secs second* sekunde* ms millis* minutes hours elapsed"
        " *zeit zeit* heure* horodat* temps instant* hora horario tiempo tempo momento ora orario *tijd tijd* czas"
        " godzina cas tid tids* klockslag *aika aika* ido* saat zaman время час 时间 時刻 日時"
    ),
    Word.DATE: _words("date* *date *datum day fecha data dia jour giorno dato paiva* pvm tarih дата 日期 日付 日時"),
    Word.BEGIN: _words(
        "start* begin* on in from raise* occur* activ* trigger* onset came come coming set appear* opened first"
        " *kommen kommt anfang* von aufgetreten debut apparition inicio comienzo inizio aanvang poczat* od alku*"
        " начал* возникнов*"
    ),
    Word.END: _words(
        "end ended endtime enddate endzeit* enddatum off timeoff timeout"
        " out to until clear* reset* rtn return* gone going"
        " resolved recover* restor* normal* inactive deactiv* finish* stop stopped stoptime close*"
        " restart* resum* *gangen gehen geht"
        " ende bis fin final disparition fine fim termino eind* koniec zakoncz* konec slut* loppu* конец оконч*"
    ),
    Word.ASIDE: _words(
        "ack acked ackn* acktime timeack* unack*"
        " *quitt* confirm* reconoc* riconosc* bevestig* potwierdz* kvitt* квитир*"
        " duration *dauer duree duracion duracao durata duur trwania downtime modified updated export* printed zone"
        " timezone user* operator* benutzer* bediener count anzahl"
    ),
    Word.ALARM: _words(
        "*alarm* alm alert* allarm* alerte* error* err errcode fault* failure* event* trip warning* *storung*"
        " stoerung* stor(?:code|nummer|nr|text|meld*) *fehler* ereignis* defaut* erreur* evenement* panne*"
        " fallo* falla*"
        " averia* falha* erro guasto storing* fout* blad bledu awari* zdarzen* poruch* chyb* larm* fel felkod"
        " feil* fejl* halyty* vika* hiba* авари* ошибк* тревог* событи* 报警 アラーム"
    ),
    Word.MESSAGE: _words("msg* message* *meldung* melde* melding* mensaje* mensagem messaggi* komunikat* сообщени*"),
    Word.CODE: _words("*code code* cod codigo codice *kod kode *kode *koodi код 代码 コード"),
    Word.NUMBER: _words(
        "id (?:alarm|event|msg|message|fault|error)(?:id|no|num) no n nr *nr num *number *nummer numer* nro ident*"
        " cislo номер"
    ),
    Word.TAG: _words("tag tagname point variable signal displaypath display_path"),
    Word.TEXT: _words(
        "*text text* *tekst* txt desc* *description *beschreibung bezeichnung libelle* intitule testo omschrijving"
        " beschrijving opis tresc popis beskriv* kuvaus summary описание текст"
    ),
    Word.NAME: _words("*name nom nombre nome naam nazwa nazev namn navn label title reason cause remark* имя"),
    Word.TYPE: _words("*type *typ tipo art kind condition action тип"),
    Word.RANK: _words("prio* sever* *class* *klasse* level cat categor* kategor* group* gruppe* gravit* nivel niveau"),
    Word.MACHINE: _words(
        "machine* device* equip* asset* *turbine* wtg wec conveyor* robot* inverter* *maschine* *anlage* gerat*"
        " geraet* appareil* maquina* dispositiv* macchin* impianto apparaat installat* maszyn* urzadzen* stroj"
        " zarizeni maskin* kone laite машина устройство оборудование станок 设备"
    ),
    Word.PLACE: _words(
        "unit* line linie ligne linea linha lijn linia station* plc sps cpu controller host* node* ne site plant cell"
        " serial area source system location object tool bereich quelle einheit automate poste origen unidad* линия"
        " storort standort emplacement ubicacion locatie lokalizacja"
    ),
    Word.STATE: _words(
        "*state state* *status status* transition* active *zustand etat statut estado stato toestand stan stav"
        " tilstand tillstand tila состояние статус"
    ),
    Word.ACK: _words("ack acked ackn* quittiert acquitte"),
    Word.VALUE: _words("value val *wert valeur valor valore waarde"),
    Word.TRADE: _words("price* amount* balance salary revenue sales customer* invoice* quantity qty preis betrag prix"),
}


@lru_cache(maxsize=4096)
def meaning(header: str) -> frozenset[Word]:
    words = plain(header)
    return frozenset(word for word, pattern in _HEADER_WORDS.items() if pattern.search(words))


TIME_PARTS = [  # for a time that is spread over a column each
    _words(names)
    for names in (
        "year yr jahr annee ano anno jaar rok",
        "month mon monat mois mes mese maand miesiac",
        "day tag jour dia giorno dag dzien",
        "hour hr stunde heure hora ora uur godzina",
        "minute min minuto minuut minuta",
        "second sec sekunde seconde segundo secondo sekunda",
    )
]


class Change(StrEnum):
    """What a row says has happened to its alarm."""

    ON = "an activation"
    OFF = "a return to normal"
    ACK = "an acknowledgement"


_STATE_WORDS = (  # in order of precedence: "active, acknowledged" is no new activation
    (
        Change.OFF,
        _words(
            "off out outgoing clear* clr reset* rtn return* normal* ok gone going went left leave inacti* inakti*"
            " inattiv* inativ* de(?:s)?acti* deakti* disattiv* desativ* (?:not|nicht|non|no)_a[ckt]ti*"
            " resolved recover* restor* end ended closed false"
            " *gangen geht gehen aus ende behoben kg kgq kqg g io iao ioa dispar* parti"
            " partant* fin fine fim sortie saliente salida ido resuelt* rientr* uscita andato cessat* uit weg gegaan"
            " afgevallen verdwenen uitgaand opgeheven opgelost"
            " hersteld koniec ustap* nieaktywn* falsch faux falso снят* ушл* норма"
        ),
    ),
    (
        Change.ACK,
        _words(
            "(?<!not_)(?<!nicht_)(?<!non_)(?<!no_)(?<!un_)(?:ack acked ackn* quitt* acquit* confirm* reconoc* reconhec*"
            " riconosc* acus* bevestigd potwierdz* kvitt* kq q ia квитир*)"
        ),
    ),
    (
        Change.ON,
        _words(
            "on in incoming activ* aktiv* actif actief attiv* ativ* aktywn* raise* set came come coming occur* trigger*"
            " new open* start* begin* appear* alarm* alm allarm* unack* fault error warning trip* true hi hihi high lo"
            " lolo low cfn *kommen kommt ein anstehend k i appar* arriv* debut entrant* entrada entrata inicio inizio"
            " aparec* llegad* aan *gekomen inkomend wystap* wahr vrai vero verdadero актив* пришл*"
        ),
    ),
)
_STATE_SIGNS = {"+": Change.ON, "-": Change.OFF, "*": Change.ACK}


def change_of(state: str) -> Change | None:
    words = plain(re.sub(r"^\(\w+\)(?=\w)", "", state))  # some panels bracket the changes that came earlier
    return _STATE_SIGNS.get(state) or next((change for change, known in _STATE_WORDS if known.search(words)), None)


_MONTHS = [
    _words(names)
    for names in (
        "jan* ene* gen* sty* янв*",
        "feb* fev* lut* фев*",
        "mar mar[cstz]* maa* maer* mrz mrt мар*",
        "apr* avr* abr* kwi* апр*",
        "may* mai* mag* mei maj* мая маи",
        "jun* juin giu* cze* июн*",
        "jul* juil* lug* lip* июл*",
        "aug* aou* ago* sie* авг*",
        "sep* set* wrz* сен*",
        "oct* okt* ott* out* paz* окт*",
        "nov* lis* ноя*",
        "dec* dez* dic* des* gru* дек*",
    )
]


def month_of(words: str) -> int | None:
    """The last month named in plain words, since a weekday before it can look like one: `mar. 14 avr.`."""
    named = [(match.start(), month) for month, names in enumerate(_MONTHS, 1) for match in names.finditer(words)]
    return max(named)[1] if named else None
