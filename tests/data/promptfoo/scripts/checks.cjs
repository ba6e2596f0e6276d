module.exports.isShort = async (output, context) => output.length <= context.config.most;
