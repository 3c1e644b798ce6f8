"""Stock phrases of replies that are not answers, written for this project.

The languages are English, German, Spanish, French, Portuguese, Russian, Chinese and Japanese. Commas separate
the phrases, `|` separates the alternatives for one word, and case and accents are ignored.
"""

# Thanks, "me too" and requests for news. A remark in words has one of these.
CUES = """
+1, thanks|thank|thx|thanx|thnx|tnx|thankyou, bump|bumping this, me too, same here, any update|updates,
same|similar|this problem|issue|error|bug|question here|too,
same|similar problem|problems|issue|issues|question,
same error|bug|trouble, same for|with me|us, same thing here|happens|happening, same boat, also interested,
have|having|getting|seeing|facing|experiencing this|that problem|issue|error, also have|having|need|want this,
having|getting|seeing|experiencing|need|want this too, having|getting|seeing|facing|experiencing the same,
happens|happening to|for me|us,
any news|progress|luck|solution|solutions|answer|answers|eta|workaround|idea|ideas,
you|anyone|anybody ever find|found|solve|solved|resolve|figure|fix, did you|anyone solve|resolve|figure,
you|anyone|anybody find|found|get a|any|the solution|answer|workaround, have|has you|anyone solved|resolved,
like|love|want|need to know too|this, please help, i second this|that, interested too,
danke|dankeschön, vielen|besten|herzlichen dank, ich auch, bei mir auch|genauso, neuigkeiten, was|etwas neues,
gleiche|gleiches|gleichen|selbe|selbes|selben|dasselbe|denselben problem|fehler|frage, schon eine lösung,
gracias, yo|mí también, mismo|misma problema|error|duda|pregunta, me pasa igual, me pasa lo mismo, igual aquí,
alguna novedad|noticia|solución|actualización, novedades,
merci, moi aussi, même problème|souci|erreur|question, pareil ici|pour|chez, des nouvelles, du nouveau,
obrigado|obrigada|valeu, eu também,
mesmo|mesma problema|erro|dúvida|coisa, alguma novidade|solução|atualização,
novidades, mesmo aqui,
спасибо|благодарю|спс, у меня тоже, та|такая|тот|такой|то же проблема|ошибка|вопрос|самое, аналогично,
есть новости|решение, присоединяюсь, тоже интересует|интересно, нашли решение,
谢谢|謝謝|感谢|感謝|多谢, 同问|同問|同求, 同样的问题|同样问题|同樣的問題|一样的问题|相同的问题|相同问题,
我也是|我也一样|我也遇到, 有进展|有更新吗|解决了吗|有消息吗, 顶一下|帮顶,
ありがとう|有難う, 同じ問題|同じ現象|同じ症状|同じエラー|同じです|同じく, 私も, 進展|進捗
"""

# These are cues only in a reply that has nothing but cues, since "it is up" and "the following" can answer.
LONE_CUES = """
bump|bumping|bumped|ditto,
following|subscribe|subscribed|subscribing|watching|up|ping|same|anyone|anybody|cool|nice|great|awesome|lol|wow,
schieb|abo, sigo|siguiendo|arriba, idem|pareil, je suis, seguindo|acompanhando, ап|апну|подписался|слежу,
顶|頂|关注|關注|蹲|同上, あげ|フォローします
"""

# Function words, greetings and words that go with the cues. They say nothing about the subject.
FILLER = """
i im ive m ve s d t am is are was be been have has had having got get
getting a an the this that it its here too
also as well for to of on in at with me my we us our you your so very
much many lot lots and again all any still
hi hello hey guys please exact exactly seeing facing experiencing problem
issue error there did do does would like
help helped helps reply answer info sharing tip great nice good cool
awesome really ok okay oh yet about from one
know find found solution anyone anybody worked perfect man
update updates news information response advance appreciated helpful useful cheers
ich habe hab das den die der ein eine es gibt hier auch bei mir für sehr
schön hallo genau schon dazu hilfe noch
tengo el la lo un una muchas mil por hola aquí mí me con en hay esto este ayuda alguien yo
j ai le les des beaucoup bonjour ici pour moi chez sur y il ce votre aide exactement
tenho estou com o muito olá pela pelo ajuda aqui no na isso sobre eu
у меня я тоже большое огромное вам за на с помощь привет всем есть ли
我 也 了 的 是 有 吗 嗎 呢 啊 你 您 好 请 问 题 遇 到 非 常 这 个 大 佬 分 享
ご ざ い ま す し た で は が の も か あ り て ど う 発 生 起 き
"""

# Words that give advice or report a fix. A reply that has one is an answer, however politely it is put.
ADVICE = """
try|use|see|check|set|add|install|upgrade|remove|run|change|call|replace,
restart|reinstall|delete|put|look|read,
fixed|merged|implemented|added|released|pushed|committed|updated|duplicate|because|instead|should|must|yes|by,
you need|can|could|might|may|will, you have to, i|we solved|resolved,
solution|workaround|fix is|was, update to,
had the|this same, had same, until, then, thanks to, gracias a|al,
been|is|now resolved|solved, not had|have|having,
versuch|versuche|probier|probiere|nimm|nutze|benutze|verwende|behoben|musst|weil|ja,
prueba|usa|utiliza|instala|corregido|arreglado|debes|porque,
essaie|essaye|essayez|utilise|utilisez|corrigé|faut|oui,
tente|tenta|corrigido|precisa|sim, попробуй|попробуйте|используй|используйте|исправлено|нужно|надо|помогло|да,
试试|使用|可以|修复|升级|需要, 試して|使って|ください|修正|解決しました
"""
