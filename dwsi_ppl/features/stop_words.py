"""Words too common to tell senses apart."""

from dwsi_ppl.errors import InputError

# Function words only: public lists also drop terms such as "interest", "system" and "bill".
_ENGLISH = """
a about above across after afterwards again against all almost along already also although always am
among amongst an and another any anybody anyone anything anywhere are aren around as at be became
because become becomes been before behind being below beside besides between beyond both but by can
cannot could couldn d did didn do does doesn doing don done down during each either else elsewhere
enough etc even ever every everybody everyone everything everywhere except few for from further had
hadn has hasn hath have having he hence her here hereby herein hers herself him himself his how
however i if in indeed into is isn it its itself just least less ll m many may me meanwhile might
more moreover most mostly much must my myself n neither never nevertheless no nobody none nor not
nothing now nowhere of off often on once one only onto or other others otherwise ought our ours
ourselves out over own per perhaps quite rather re s same several shall she should shouldn since so
some somebody someone something sometimes somewhere still such t than that the thee their theirs
them themselves then thence there thereafter thereby therefore therein thereof these they this those
thou though through throughout thus thy till to together too toward towards under unless until unto
up upon us ve very via was wasn we well were weren what whatever when whenever where whereas whereby
wherein wherever whether which while whilst who whoever whom whose why will with within without
would wouldn ye yet you your yours yourself yourselves
"""
ENGLISH = frozenset(_ENGLISH.split())


def of_language(code: str) -> frozenset[str]:
    """The list for a two-letter language code, or the empty one for "none"."""
    code = code.lower()
    if code in ("en", "none"):
        return ENGLISH if code == "en" else frozenset()
    import stopwordsiso

    if not stopwordsiso.has_lang(code):
        raise InputError(
            f"--stop-words takes a file, none, or a language, not {code!r}. "
            f"The languages are {', '.join(sorted(stopwordsiso.langs()))}"
        )
    return frozenset(stopwordsiso.stopwords(code))


def or_english(code: str) -> frozenset[str]:
    """The language's list, or the English one if it has none."""
    try:
        return of_language({"nb": "no", "nn": "no"}.get(code, code))
    except InputError:
        return ENGLISH
