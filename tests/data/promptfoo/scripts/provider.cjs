module.exports = class {
  constructor(options) {
    this.mark = options.config.mark;
  }

  id() {
    return "marker";
  }

  async callApi(_prompt, context) {
    return { output: { said: context.vars.text + this.mark } };
  }
};
