- vars: { text: two }
  assert: [{ type: contains, value: two }]
