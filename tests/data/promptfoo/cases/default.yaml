vars: { more: "-" }
