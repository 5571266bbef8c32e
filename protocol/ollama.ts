/** Where Ollama's own API lies, given the address of one of those that it copies. */
export const ollamaRoot = (baseUrl: string) => baseUrl.replace(/(\/v1)?\/*$/, "");
