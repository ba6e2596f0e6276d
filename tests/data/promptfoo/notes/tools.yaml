- type: function
  function:
    name: find
    parameters: { type: object, required: [id], properties: { id: { type: integer } } }
