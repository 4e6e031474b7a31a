"""A whole LaTeX document. Text beyond the Latin script needs LuaLaTeX or XeLaTeX, and a font."""

from dwsi_ppl.report.drafts.prose import Draft, Span, paragraphs

_PREAMBLE = r"""\documentclass{article}
\usepackage{iftex}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \usepackage{lmodern}
\else
  \usepackage{fontspec}
  % For a script other than Latin, name a font that has it: \setmainfont{Noto Serif}
\fi
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.4em}
\sloppy
\newcommand{\dwsititle}[1]{{\Large #1\par}}
\newcommand{\dwsinote}[1]{{\small #1\par}}
\newcommand{\dwsiheadword}[1]{\section*{#1}}
\newcommand{\dwsisense}[1]{\medskip #1\par}
\newcommand{\dwsidetail}[1]{{\leftskip=1.2em #1\par}}
\newcommand{\dwsisubsense}[1]{{\leftskip=1.2em #1\par}}
\newcommand{\dwsiquotation}[1]{{\small\leftskip=2.4em #1\par}}
\begin{document}"""
_COMMANDS = {"bold": r"\textbf", "italic": r"\emph"}
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\textquotedbl{}"}
    | {"`": r"\textasciigrave{}"}
)


def write(draft: Draft) -> bytes:
    body = (rf"\dwsi{style}{{{''.join(map(_span, spans))}}}" for style, spans in paragraphs(draft))
    return "\n".join([_PREAMBLE, *body, r"\end{document}", ""]).encode()


def _span(span: Span) -> str:
    text = span.text.translate(_ESCAPES)
    return f"{_COMMANDS[span.emphasis]}{{{text}}}" if span.emphasis else text
