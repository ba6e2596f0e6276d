- vars: { text: "line\n" }
  assert: [{ type: contains, value: "line -" }]
