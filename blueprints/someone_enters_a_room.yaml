blueprint:
  name: Someone enters a room
  description: >-
    Runs when radiofix finds that a person has come into a room, and not when anything restarts.
    In the actions, the variable `people` lists those who came in.
  domain: automation
  input:
    room:
      name: Room
      selector:
        entity:
          filter:
            - {integration: radiofix, domain: binary_sensor, device_class: occupancy}
            - {integration: mqtt, domain: binary_sensor, device_class: occupancy}
    actions:
      name: Actions
      selector:
        action:

mode: queued
triggers:
  - trigger: state
    entity_id: !input room
    attribute: occupants
variables:
  # An entity that is unavailable, or has only just been made, has no list to compare with.
  people: >-
    {% set before = trigger.from_state.attributes.get('occupants') if trigger.from_state else none %}
    {% set after = trigger.to_state.attributes.get('occupants', []) if trigger.to_state else [] %}
    {{ [] if before is none else after | reject('in', before) | list }}
conditions: "{{ people | length > 0 }}"
actions: !input actions
