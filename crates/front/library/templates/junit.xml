<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="distract check {{ run }}" tests="{{ 1 if refusal else cases | length }}" failures="{{ failures }}" errors="{{ 1 if refusal else 0 }}">
    {% for case in cases %}
    <testcase classname="distract.check" name="{{ case.name }}">
      {% if case.passed %}
      <system-out>{{ case.message }}</system-out>
      {% else %}
      <failure message="{{ case.message }}">{{ case.message }}</failure>
      {% endif %}
    </testcase>
    {% endfor %}
    {% if refusal %}
    <testcase classname="distract.check" name="check">
      <error message="{{ refusal }}">{{ refusal }}</error>
    </testcase>
    {% endif %}
  </testsuite>
</testsuites>
