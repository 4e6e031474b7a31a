<?xml version="1.0" encoding="UTF-8"?>
{% macro example(use) -%}
<cit type="example">
  <quote>{{ use.left }}<seg type="headword">{{ use.word }}</seg>{{ use.right }}</quote>
  <bibl><title>{{ use.source }}</title>{% if use.date %} <date{{ {"when": iso_date(use.date)} | xmlattr }}>{{ use.date }}</date>{% endif %}</bibl>
</cit>
{%- endmacro %}
<TEI xmlns="http://www.tei-c.org/ns/1.0" type="lex-0">
  <teiHeader>
    <fileDesc>
      <titleStmt>
        <title>{{ draft.title }}</title>
      </titleStmt>
      <publicationStmt>
        <publisher>Unpublished</publisher>
        <availability><p>{{ caveat }} The quotations keep the rights of their sources.</p></availability>
      </publicationStmt>
      <sourceDesc>
        <listBibl type="corpora">
          {% for source in draft.sources or ["A table of uses"] %}
          <bibl><title>{{ source }}</title></bibl>
          {% endfor %}
        </listBibl>
      </sourceDesc>
    </fileDesc>
    <profileDesc>
      <langUsage>
        <language ident="{{ draft.language }}" role="objectLanguage"/>
        <language ident="en" role="workingLanguage"/>
      </langUsage>
    </profileDesc>
  </teiHeader>
  <text>
    <body>
      {% for entry in draft.entries %}
      {% set id = "e." ~ safe_name(entry.headword) %}
      <entry xml:id="{{ id }}" xml:lang="{{ draft.language }}" type="mainEntry">
        <form type="lemma"><orth>{{ entry.headword }}</orth></form>
        <note xml:lang="en">{{ entry.extent }}</note>
        {% for each in entry.senses %}
        {% set sense_id = id ~ "." ~ each.sense.id %}
        <sense xml:id="{{ sense_id }}" n="{{ each.number }}">
          {% if each.sense.name %}
          <lbl>{{ each.sense.name }}</lbl>
          {% endif %}
          {% if each.sense.definition %}
          <def>{{ each.meaning }}</def>
          {% else %}
          <note type="meaning" xml:lang="en">{{ each.meaning }}</note>
          {% endif %}
          {% if each.credit %}
          <note type="responsibility" xml:lang="en">{{ each.credit }}</note>
          {% endif %}
          {% if say.dates(each.sense) %}
          <usg type="temporal" xml:lang="en">{{ say.dates(each.sense) }}</usg>
          {% endif %}
          <usg type="frequency" xml:lang="en">{{ say.frequency(each.sense, entry.senses | length > 1) }}</usg>
          {% for use in each.quotations %}
          {{ example(use) | indent(10) }}
          {% endfor %}
          {% for finer in each.subsenses %}
          <sense xml:id="{{ sense_id }}{{ finer.letter }}" n="{{ each.number }}{{ finer.letter }}">
            <note type="meaning" xml:lang="en">{{ finer.meaning }}</note>
            <usg type="frequency" xml:lang="en">{{ finer.usage }}</usg>
            {% if finer.quotation %}
            {{ example(finer.quotation) | indent(12) }}
            {% endif %}
          </sense>
          {% endfor %}
          {% for phrase in each.sense.phrases %}
          <entry xml:id="{{ sense_id }}.phrase{{ loop.index }}" xml:lang="{{ draft.language }}" type="relatedEntry">
            <form type="phrase"><orth>{{ phrase }}</orth></form>
          </entry>
          {% endfor %}
        </sense>
        {% endfor %}
        {% if entry.not_found %}
        <note type="unattested" xml:lang="en">Not found in these texts: {{ entry.not_found | join("; ") }}.</note>
        {% endif %}
      </entry>
      {% endfor %}
    </body>
  </text>
</TEI>
