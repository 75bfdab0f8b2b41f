survey:
  fields:
    device_id: &device
      required: true
      selector:
        device:
          filter: {integration: radiofix}
          entity: {domain: device_tracker}
    area_id:
      required: true
      selector:
        area:
    floor:
      selector:
        text:
    seconds:
      default: 60
      selector:
        number: {min: 1, max: 600, unit_of_measurement: s}
forget:
  fields:
    device_id: *device
